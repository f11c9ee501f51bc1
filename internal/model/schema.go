package model

import "time"

// MarkerTag is the tag in which jobs keep their markers and tombstones.
const MarkerTag = "idemgraph_marker"

// Column is one property of a Label.
type Column struct {
	Name       string
	Type       Type
	NotNull    bool
	HasDefault bool
	// Default is the bytes of a Row that holds the default, if that is known to be
	// a constant.
	Default string
}

// Omitted returns what a new row that leaves the column out holds there, or Unset
// if only the target can tell.
func (c *Column) Omitted() Value {
	switch {
	case !c.HasDefault:
		return NullValue()
	case c.Default == "":
		return Value{}
	default:
		return Row(c.Default).At(0)
	}
}

// Label is a tag or an edge type, with all its columns in the target's order.
type Label struct {
	Name    string
	Edge    bool
	Columns []Column
	// A row expires TTL after the second in TTLColumn. Zero means never.
	TTL       time.Duration
	TTLColumn int
}

// Column returns the position of the named column, or -1.
func (l *Label) Column(name string) int {
	for i := range l.Columns {
		if l.Columns[i].Name == name {
			return i
		}
	}
	return -1
}

// Expired reports whether the target hides row at the given moment.
func (l *Label) Expired(row Row, now time.Time) bool {
	if l.TTL == 0 {
		return false
	}
	born := row.At(l.TTLColumn)
	return born.Form == Integer && born.Int < now.Add(-l.TTL).Unix()
}

// Schema is what a target holds before a run.
type Schema struct {
	// Exists is false when the space has yet to be created.
	Exists bool
	// Space has IDBytes 0 when the target takes text ids of any length.
	Space  Space
	Labels []*Label
	// Zone is where the server reads times that name no zone. Nil is UTC.
	Zone *time.Location
}

// Label returns the label with exactly that name, or nil.
func (s *Schema) Label(name string) *Label {
	for _, l := range s.Labels {
		if l.Name == name {
			return l
		}
	}
	return nil
}
