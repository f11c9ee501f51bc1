package dump

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/value"
)

// A layout spells the rows of one label.
type layout struct {
	space model.Space
	label *model.Label
	// head is a line's text up to its first id.
	head  []byte
	props []prop

	values []model.Value
	text   []byte
}

type prop struct {
	column int
	// lead is the text before the value.
	lead []byte
}

func newLayout(space model.Space, label *model.Label) *layout {
	kind, firstID := `{"tag":`, `,"vid":`
	if label.Edge {
		kind, firstID = `{"edge":`, `,"src":`
	}
	l := &layout{space: space, label: label, head: append(value.AppendQuoted([]byte(kind), []byte(label.Name)), firstID...)}
	for i, c := range label.Columns {
		l.props = append(l.props, prop{column: i, lead: append(value.AppendQuoted(nil, []byte(c.Name)), ':')})
	}
	slices.SortFunc(l.props, func(a, b prop) int {
		return cmp.Compare(label.Columns[a.column].Name, label.Columns[b.column].Name)
	})
	return l
}

// line returns a row's line, which is valid until the next call.
func (l *layout) line(key model.Key, row model.Row) []byte {
	b := l.appendID(append(l.text[:0], l.head...), key.Src)
	if l.label.Edge {
		b = l.appendID(append(b, `,"dst":`...), key.Dst)
		b = strconv.AppendInt(append(b, `,"rank":`...), key.Rank, 10)
	}
	b = append(b, `,"props":{`...)
	l.values = row.Values(l.values[:0], len(l.props))
	for i, p := range l.props {
		if i > 0 {
			b = append(b, ',')
		}
		b = value.AppendJSON(append(b, p.lead...), l.label.Columns[p.column].Type, l.values[p.column])
	}
	l.text = append(b, "}}\n"...)
	return l.text
}

func (l *layout) appendID(b []byte, id model.ID) []byte {
	if l.space.IntIDs {
		return strconv.AppendInt(b, id.Int(), 10)
	}
	return value.AppendQuoted(b, id)
}
