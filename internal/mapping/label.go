package mapping

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/value"
)

// maxNameBytes is NebulaGraph's limit.
const maxNameBytes = 4096

var keyColumns = []string{"_vid", "_src", "_dst", "_rank"}

func kindOfLabel(edge bool) string {
	if edge {
		return "edge type"
	}
	return "tag"
}

// label returns the named label, adding it to the program on first use.
func (c *compiler) label(line int, name string, edge bool) *Label {
	index := slices.IndexFunc(c.Labels, func(l *Label) bool { return l.Name == name })
	if index < 0 {
		index = len(c.Labels)
		c.Labels = append(c.Labels, c.newLabel(line, name, edge))
	}
	l := c.Labels[index]
	if l.Edge != edge {
		c.refuse(line, "%s cannot be both a tag and an edge type: it is the name of a %s already, so choose another", name, kindOfLabel(l.Edge))
	}
	return l
}

func (c *compiler) newLabel(line int, name string, edge bool) *Label {
	l := &Label{Label: model.Label{Name: name, Edge: edge}, Index: len(c.Labels), Public: -1}
	if strings.EqualFold(name, model.MarkerTag) {
		c.refuse(line, "%s is where jobs keep their markers: choose another name", name)
	}
	if stored := c.schema.Label(name); stored != nil {
		l.Label, l.Exists, l.StoredColumns = *stored, true, len(stored.Columns)
		l.Columns = slices.Clone(stored.Columns)
		return l
	}
	switch {
	case name == "" && edge:
		c.refuse(line, "the mapping needs `type:`, the name of its edge type")
	case name == "":
		c.refuse(line, "the mapping needs `tag:`, the name of its vertices' tag")
	case strings.HasPrefix(strings.ToLower(name), "sqlite_"):
		c.refuse(line, "SQLite keeps names such as %s for itself: choose another", name)
	}
	var others []string
	for _, other := range c.schema.Labels {
		others = append(others, other.Name)
	}
	for _, other := range c.Labels {
		others = append(others, other.Name)
	}
	c.checkNewName(line, kindOfLabel(edge), name, others)
	return l
}

// checkNewName refuses a name that some target could not create.
func (c *compiler) checkNewName(line int, kind, name string, others []string) {
	if name == "" || len(name) > maxNameBytes || strings.ContainsAny(name, ".\n\x00") || !utf8.ValidString(name) {
		c.refuse(line, "%q cannot be the name of a %s, which is 1 to %d bytes with no dot, line feed or NUL; a prop can be named apart from its `field`",
			clip([]byte(name)), kind, maxNameBytes)
	}
	for _, other := range others {
		if strings.EqualFold(other, name) {
			c.refuse(line, "the %s %q differs from %q only by case: use that spelling, or another name", kind, name, other)
		}
	}
}

func columnNames(l *Label) []string {
	names := make([]string, len(l.Columns))
	for i, column := range l.Columns {
		names[i] = column.Name
	}
	return names
}

type columnID struct{ label, column int }

// declaration is the first type that the job gave a column.
type declaration struct {
	typ  model.Type
	line int
}

// column returns the position of a prop, adding it to the label if it is new,
// and the type against which its values are checked. A loose prop takes any
// stored type of number or bool, as a literal in nGQL does.
func (c *compiler) column(line int, l *Label, name string, declared model.Type, loose bool) (int, model.Type) {
	index := l.Column(name)
	if index < 0 {
		if slices.Contains(keyColumns, strings.ToLower(name)) {
			c.refuse(line, "%s is the name of an id column: give the prop another, with `field: %s`", name, name)
		}
		c.checkNewName(line, "prop", name, columnNames(l))
		stored := declared
		if stored.Kind == model.JSON {
			stored.Kind = model.String
		}
		index, l.Columns = len(l.Columns), append(l.Columns, model.Column{Name: name, Type: stored})
	}
	stored := l.Columns[index].Type
	if loose && declared.Kind == model.Timestamp && stored.Kind == model.Int64 {
		return index, declared
	}
	if bare := func(k model.Kind) bool { return value.IsNumber(k) || k == model.Timestamp || k == model.Bool }; loose && bare(declared.Kind) && bare(stored.Kind) {
		return index, stored
	}
	id := columnID{l.Index, index}
	if first, seen := c.declared[id]; !seen {
		c.declared[id] = declaration{declared, line}
	} else if first.typ != declared {
		c.refuse(line, "%s.%s is %s here, but %s at %s: a column has one type", l.Name, name, declared, first.typ, c.job.Place(first.line))
	}
	checked, ok := narrower(declared, stored)
	if !ok {
		c.refuse(line, "%s.%s is %s in the job, but the target stores it as %s, and a column is never retyped: change the job, or use a new prop", l.Name, name, declared, stored)
	}
	return index, checked
}

// familyOf returns the widest kind whose values can be checked against k.
func familyOf(k model.Kind) model.Kind {
	switch {
	case value.IsText(k) || k == model.JSON:
		return model.String
	case value.IsInteger(k):
		return model.Int64
	case value.IsNumber(k):
		return model.Double
	case value.IsGeography(k):
		return model.Geography
	default:
		return k
	}
}

// narrower returns a type whose values suit both the job and the stored column.
func narrower(declared, stored model.Type) (t model.Type, ok bool) {
	family := familyOf(declared.Kind)
	switch {
	case family != familyOf(stored.Kind):
		return declared, false
	case declared.Kind == model.JSON:
		return model.Type{Kind: model.JSON, Size: stored.Size}, true
	case family == model.Double || declared.Kind == family:
		return stored, true
	case stored.Kind == family || stored.Kind == model.JSON:
		return declared, true
	case family == model.Geography:
		return declared, declared == stored
	default:
		return model.Type{Kind: min(declared.Kind, stored.Kind), Size: min(declared.Size, stored.Size)}, true
	}
}

// checkRequired refuses rows that the target could never insert.
func (c *compiler) checkRequired() {
	for _, p := range c.all {
		if p.Write != Update && !p.onlyDeletes() {
			c.requireColumns(p.line, p.Label, "the job does not list it: add it to the props", func(column int) bool {
				_, listed := c.declared[columnID{p.Label.Index, column}]
				return listed || p.row.cells[column] != nil
			})
		}
		for _, stub := range p.stubs() {
			c.requireColumns(p.line, stub.label, "a stub would lack it: add it to the `props` of the end", func(column int) bool {
				return stub.cells[column] != nil
			})
		}
	}
}

func (p *plan) onlyDeletes() bool { return p.deletes != nil && len(p.deletes.inputs) == 0 }

func (c *compiler) requireColumns(line int, l *Label, cure string, given func(column int) bool) {
	for i, column := range l.Columns {
		if column.NotNull && !column.HasDefault && !given(i) {
			c.refuse(line, "the stored column %s.%s is NOT NULL with no default, and %s", l.Name, column.Name, cure)
		}
	}
}
