package mapping

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/value"
)

// field is one use of a field in the job.
type field struct {
	site
	// id is the position in Program.fields.
	id int
	// name is as written, and path is what is left of it after $parent and $item.
	name, path string
	// scope is the record or item in which the path starts.
	scope frame
	steps []step
}

// Besides a path, a field may name something of an item itself.
const (
	itemField   = "$item"
	indexField  = "$index"
	keyField    = "$key"
	parentField = "$parent"
)

// step is one part of a dotted path.
type step struct {
	name []byte
	// rest is the path from here on, since a name may hold dots itself.
	rest []byte
	// position is the name as a number, or -1.
	position int
}

func (c *compiler) field(at site, name string) *field {
	f := &field{site: at, id: len(c.fields), name: name, path: name}
	frames := at.frames
	for {
		head, rest, _ := strings.Cut(f.path, ".")
		if head == parentField {
			frames = frames[:max(len(frames)-1, 1)]
		} else if head != itemField && f.path != "." {
			break
		}
		f.path = rest
	}
	f.scope = frames[len(frames)-1]
	switch {
	case f.path == indexField && f.scope.level == 0:
		c.refuse(at.line, "%s is a position within `each`, and there is no `each` here", name)
	case f.path != "" && f.path != indexField && f.path != keyField:
		f.steps = stepsOf(f.path)
	}
	f.optional = at.optional || slices.ContainsFunc(at.source.spec.Optional, f.isUnder)
	c.fields, at.source.fields = append(c.fields, f), append(at.source.fields, f)
	return f
}

func stepsOf(path string) []step {
	var steps []step
	for more := true; more; {
		s := step{rest: []byte(path), position: -1}
		var name string
		name, path, more = strings.Cut(path, ".")
		s.name = []byte(name)
		if position, err := strconv.ParseUint(name, 10, 31); err == nil {
			s.position = int(position)
		}
		steps = append(steps, s)
	}
	return steps
}

// isUnder reports whether an entry of `optional` covers the field: by its name,
// or by the start of its path from the item or from the record.
func (f *field) isUnder(entry string) bool {
	prefix := strings.ToLower(entry) + "."
	return slices.ContainsFunc([]string{f.name, f.path, f.scope.path + "." + f.path}, func(path string) bool {
		return strings.HasPrefix(strings.ToLower(path)+".", prefix)
	})
}

func (f *field) same(other *field) bool {
	return f.source == other.source && f.scope.path == other.scope.path && looselyEqual([]byte(f.path), []byte(other.path))
}

// looselyEqual ignores case and the blanks around names.
func looselyEqual(a, b []byte) bool { return bytes.EqualFold(value.Trim(a), value.Trim(b)) }

// null is the value of a field that a record lacks.
var null = &source.Node{}

// lookup returns a field's value in the current record. It is never nil.
func (m *Mapper) lookup(f *field) *source.Node {
	if cell, cells := m.bound.plain[f.id], m.scopes[0].node.Items; uint(cell) < uint(len(cells)) {
		return &cells[cell]
	}
	return m.follow(f)
}

// follow takes the steps to a field that is not simply a cell.
func (m *Mapper) follow(f *field) *source.Node {
	scope := &m.scopes[f.scope.level]
	node, steps := scope.node, f.steps
	switch {
	case steps == nil:
		return m.ofItem(f, scope)
	case f.scope.level == 0 && m.bound.header != nil:
		at := m.bound.columns[f.id]
		if uint(at.cell) >= uint(len(node.Items)) {
			return null
		}
		node, steps = &node.Items[at.cell], steps[at.steps:]
	}
	for len(steps) > 0 {
		member, used := memberOf(node, steps)
		if member == nil {
			m.missed(f, node)
			return null
		}
		node, steps = member, steps[used:]
	}
	m.sightings[f.id].found = true
	return node
}

// memberOf takes the first step, or all of them at once, from a list or object.
func memberOf(node *source.Node, steps []step) (member *source.Node, used int) {
	s := &steps[0]
	if node.Kind == source.List && uint(s.position) < uint(len(node.Items)) {
		return &node.Items[s.position], 1
	}
	if node.Kind != source.Object {
		return nil, 0
	}
	for i := range node.Items {
		if name := node.Items[i].Name; bytes.Equal(name, s.rest) {
			return &node.Items[i], len(steps)
		} else if member == nil && len(steps) > 1 && bytes.Equal(name, s.name) {
			member = &node.Items[i]
		}
	}
	for i := 0; i < len(node.Items) && member == nil; i++ {
		if name := node.Items[i].Name; looselyEqual(name, s.rest) {
			return &node.Items[i], len(steps)
		} else if len(steps) > 1 && looselyEqual(name, s.name) {
			member = &node.Items[i]
		}
	}
	return member, 1
}

func (m *Mapper) ofItem(f *field, s *scope) *source.Node {
	switch {
	case f.path == indexField:
		start := len(m.bytes)
		m.bytes = strconv.AppendInt(m.bytes, int64(s.index), 10)
		s.made = source.Node{Kind: source.Number, Text: m.since(start)}
	case f.path == keyField && s.node.Name == nil:
		return null
	case f.path == keyField:
		s.made = source.Node{Kind: source.String, Text: s.node.Name}
	case f.scope.level == 0 && m.bound.header != nil && m.bound.header.Names != nil:
		names := m.bound.header.Names
		s.made = source.Node{Kind: source.Object, Items: slices.Clone(s.node.Items[:min(len(names), len(s.node.Items))])}
		for i := range s.made.Items {
			s.made.Items[i].Name = []byte(names[i])
		}
	default:
		return s.node
	}
	return &s.made
}

// Fields returns the fields of a source's records that the job reads, as names
// or dotted paths. It is nil if a position or the whole record is used.
func (p *Program) Fields(sourceIndex int) []string {
	var names []string
	for _, f := range p.plans[sourceIndex].fields {
		switch {
		case f.scope.level > 0 || f.path == keyField:
		case f.steps == nil || f.steps[0].position >= 0:
			return nil
		default:
			names = appendNew(names, f.path)
		}
	}
	return names
}
