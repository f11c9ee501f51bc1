package profile

import (
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/idemgraph/idemgraph/internal/audit/suspect"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/value"
)

// The fields that stand for a whole item, and for its name in an object.
const (
	ItemField = "$item"
	KeyField  = "$key"
)

// What goes past one of these limits is kept whole, as JSON.
const (
	// maxColumns is below the 2,000 that a SQLite table can have.
	maxColumns = 1900
	// maxMembers tells an object with fixed names from one that is keyed by data.
	maxMembers   = 100
	maxTuple     = 8
	maxPathDepth = 6
	maxListDepth = 4
)

// Column is what the rows of a table hold under one name or path.
type Column struct {
	// Field is how a job names it, and Name what the data calls it, if anything.
	Field, Name string
	// Items has the items of a column of lists.
	Items *Table
	// Filled counts the rows that have a scalar which is not null or blank.
	Filled int64
	// Blanks is true if any value is nothing but blanks.
	Blanks bool
	// Pointed is true if every value is written like 7.0, as a data frame writes the
	// ids of a column that has gaps. They are then compared as integers.
	Pointed bool

	table  *Table
	hashes hashes
	sample []uint64
	types  typing
	shape  suspect.Values
	// salt makes a value count differently in each column of a row.
	salt uint64

	members []*Column
	byName  map[string]*Column
	depth   int
	headers int
	// Which kinds of node it has held. A tuple is an item that is a short list.
	scalars, objects, lists, tuples bool
	// unpoints is true if the first value was pointed, so that 7.0 is hashed as 7.
	unpoints bool
	// opaque is set when it outgrows a limit.
	opaque bool
}

// Nested reports whether the column holds any list or object.
func (c *Column) Nested() bool { return c.objects || c.lists || c.tuples }

// Mixed reports whether it holds both scalars and lists or objects.
func (c *Column) Mixed() bool { return c.scalars && c.Nested() }

// Empty counts the rows in which it has no scalar.
func (c *Column) Empty() int64 { return c.table.Rows - c.Filled }

// Doubt says why the column may be unfit for a key.
func (c *Column) Doubt() suspect.Doubt { return c.shape.Doubt(c.Name) }

// flattens reports whether the column's members hold all that it does.
func (c *Column) flattens() bool {
	return len(c.members) > 0 && !c.opaque && !c.scalars && !c.lists && (!c.objects || !c.tuples)
}

// repeats reports whether the column's items hold all that it does.
func (c *Column) repeats() bool {
	return c.Items != nil && c.Items.Rows > 0 && !c.opaque && !c.scalars && !c.objects
}

// add takes a column's value in the current row, and returns a hash of it.
func (s *scan) add(c *Column, node *source.Node) uint64 {
	isRoot := c.depth == 0
	switch {
	case node.Kind == source.Null:
		return 0
	case node.Kind == source.Object:
		c.objects = true
		// A path cannot lead through a name that holds a dot.
		c.opaque = c.opaque || c.depth >= maxPathDepth || !isRoot && strings.Count(c.Field, ".") >= c.depth
		return s.addMembers(c, node)
	case node.Kind == source.List && isRoot:
		c.tuples, c.opaque = true, c.opaque || len(node.Items) > maxTuple
		return s.addMembers(c, node)
	case node.Kind == source.List:
		c.lists, c.opaque = true, c.opaque || c.table.depth >= maxListDepth
		return s.addItems(c, node)
	default:
		return s.addScalar(c, node)
	}
}

// nullMarkers mean null wherever they stand.
var nullMarkers = source.NullMarkers{`\N`, "NULL", "null"}

func (s *scan) addScalar(c *Column, node *source.Node) uint64 {
	if len(node.Text) <= len("NULL") && nullMarkers.Match(node.Text) {
		if !source.NullMarkers(s.Nulls).Match(node.Text) {
			s.Nulls = append(s.Nulls, string(node.Text))
		}
		return 0
	}
	c.scalars = true
	text := value.Trim(node.Text)
	if len(text) == 0 {
		c.Blanks = c.Blanks || len(node.Text) > 0
		return xxh3.Hash(node.Text)
	}
	c.Filled++
	if c.types.add(node, s.origin) {
		c.types.misfit = strconv.Quote(clip(text)) + " at " + s.place()
	}
	c.shape.Add(text)
	if c.Filled == 1 || c.unpoints {
		whole, pointed := cutPoint(text)
		if c.Filled == 1 {
			c.unpoints, c.Pointed = pointed, pointed
		}
		text, c.Pointed = whole, c.Pointed && pointed
	}
	hash := max(xxh3.Hash(text), 1)
	s.keep(c.hashes.set(c.table.pool, c.table.Rows, hash))
	if len(text) < len(node.Text) {
		// Keys lose their blanks and their point, but props keep them.
		return xxh3.Hash(node.Text)
	}
	return hash
}

// cutPoint returns 7 for 7.0, and any other text as it is.
func cutPoint(text []byte) (whole []byte, pointed bool) {
	if whole, rest, ok := cutWhole(text, value.Cell); ok && string(rest) == ".0" && text[0] != '-' && len(whole) > 0 && len(whole) <= exactDigits {
		return whole, true
	}
	return text, false
}

// Comparable is false if its values were not all hashed as a key would spell them.
func (c *Column) Comparable() bool { return c.Pointed == c.unpoints }

func (s *scan) addMembers(c *Column, node *source.Node) (sum uint64) {
	for i := range node.Items {
		item := &node.Items[i]
		name := item.Name
		if node.Kind == source.List {
			name = strconv.AppendInt(nil, int64(i), 10)
		}
		if member := s.member(c, name); member != nil {
			sum += mix(s.add(member, item), member.salt)
		} else {
			sum += mix(hashOf(item), xxh3.Hash(name))
		}
	}
	return sum
}

// member returns the column for a name, or nil if it gets none.
func (s *scan) member(c *Column, name []byte) *Column {
	if c.opaque {
		return nil
	}
	if member := c.byName[string(name)]; member != nil && string(name) != KeyField {
		return member
	}
	switch text := string(name); {
	case s.columns >= maxColumns, c.depth > 0 && (len(c.members) >= maxMembers || !nameable(text)):
		c.opaque = true
	case nameable(text):
		return s.addMember(c, text)
	case len(s.Unnamed) < maxTuple && !slices.Contains(s.Unnamed, text):
		s.Unnamed = append(s.Unnamed, text)
	}
	return nil
}

func (s *scan) addMember(c *Column, name string) *Column {
	member := &Column{Field: name, Name: name, table: c.table, depth: c.depth + 1, salt: xxh3.HashString(name)}
	if c.depth > 0 {
		member.Field, member.Name = c.Field+"."+name, c.Name+"."+name
	}
	if c.byName == nil {
		c.byName = map[string]*Column{}
	}
	c.members, c.byName[name] = append(c.members, member), member
	s.columns++
	return member
}

func (s *scan) addItems(c *Column, node *source.Node) (hash uint64) {
	if c.opaque {
		return hashOf(node)
	}
	if c.Items == nil {
		c.Items = newTable(c.table.pool, c.table.depth+1)
	}
	for i := range node.Items {
		if item := &node.Items[i]; item.Kind != source.Null {
			whole := s.add(c.Items.root, item)
			s.endRow(c.Items, whole)
			hash = mix(hash+1, whole)
		} else {
			hash++
		}
	}
	return hash
}

// hashOf digests a value that has no column.
func hashOf(node *source.Node) uint64 {
	hash := xxh3.Hash(node.Text) + uint64(node.Kind)
	for i := range node.Items {
		hash = mix(hash, hashOf(&node.Items[i])+xxh3.Hash(node.Items[i].Name))
	}
	return hash
}

func clip(text []byte) string {
	const most = 40
	if len(text) <= most {
		return string(text)
	}
	return strings.ToValidUTF8(string(text[:most]), "") + "..."
}
