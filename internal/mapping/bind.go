package mapping

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/suggest"
	"github.com/idemgraph/idemgraph/internal/value"
)

// binding is where the fields of a source are in the rows of one file.
type binding struct {
	source *sourcePlan
	header *source.Header
	// cells is how the file's cells were written.
	cells value.Origin
	// columns is indexed by field id.
	columns []column
	// plain has, by field id, the cell that is all of a field, or else -1.
	plain []int
}

// column is a cell, or -1, and how many steps of a path its name takes.
type column struct{ cell, steps int }

// Bind readies the Mapper for the records of a chunk. It refuses a header that
// lacks a field, unless the field is optional, or that has its name twice.
func (m *Mapper) Bind(sourceIndex int, chunk *source.Chunk) error {
	src, header := m.program.plans[sourceIndex], chunk.Header
	if m.bound.source == src && m.bound.header == header {
		return nil
	}
	m.bound.source, m.bound.header, m.bound.cells = nil, header, value.Cell
	for i := range m.bound.plain {
		m.bound.plain[i] = -1
	}
	if header != nil {
		if header.Delimiter == ';' {
			m.bound.cells = value.SemicolonCell
		}
		for _, f := range src.fields {
			if f.scope.level > 0 || f.steps == nil {
				continue
			}
			at, err := columnOf(f, header)
			if err != nil {
				return m.program.job.Refusef(f.line, "%s %w", chunk.File, err)
			}
			if m.bound.columns[f.id] = at; at.steps == len(f.steps) {
				m.bound.plain[f.id] = at.cell
			}
		}
	}
	m.bound.source = src
	return nil
}

// columnOf tries the whole path as a name, then its first step, as a name and
// then as a position.
func columnOf(f *field, header *source.Header) (column, error) {
	first := f.steps[0]
	for _, try := range []struct {
		name  []byte
		steps int
		equal func(a, b []byte) bool
	}{{first.rest, len(f.steps), bytes.Equal}, {first.rest, len(f.steps), looselyEqual}, {first.name, 1, bytes.Equal}, {first.name, 1, looselyEqual}} {
		var cells []int
		for i, name := range header.Names {
			if try.equal([]byte(name), try.name) {
				cells = append(cells, i)
			}
		}
		if len(cells) > 1 {
			return column{}, fmt.Errorf("has %d columns named %q: choose one by its position, %d or %d", len(cells), try.name, cells[0], cells[1])
		}
		if len(cells) == 1 {
			return column{cells[0], try.steps}, nil
		}
	}
	switch {
	case first.position >= 0 && (first.position < header.Width || header.Width == 0):
		return column{first.position, 1}, nil
	case f.optional && !f.vital:
		return column{cell: -1}, nil
	case first.position >= 0:
		return column{}, fmt.Errorf("has no column %d: its rows have %d cells, and positions start at 0", first.position, header.Width)
	case header.Names == nil:
		return column{}, fmt.Errorf("has no column %q, since its cells have no names: use a position from 0, or list the names under `header`", f.path)
	default:
		return column{}, fmt.Errorf("has no column %q%s", f.path, f.advice(header.Names, f.path))
	}
}

const maxNamesShown = 20

// advice ends the message about a field that is not among names.
func (f *field) advice(names []string, missing string) string {
	var advice string
	if !f.vital {
		advice = "; if it may be absent, list it under the source's `optional`"
	}
	if len(names) == 0 {
		return advice
	}
	var shown []string
	for _, name := range names[:min(len(names), maxNamesShown)] {
		shown = append(shown, fmt.Sprintf("%q", clip([]byte(name))))
	}
	return advice + cmp.Or(suggest.Hint(missing, names), "; the names there are "+strings.Join(shown, ", "))
}

// sighting is what one Mapper has seen of a field.
type sighting struct {
	found, missed bool
	// beside are the names of the first object that lacked the field.
	beside []string
}

// missed notes that node lacks the rest of a field's path. A null on the way
// proves nothing, nor does a record that is not to be loaded.
func (m *Mapper) missed(f *field, node *source.Node) {
	seen := &m.sightings[f.id]
	if seen.missed || m.lenient || node.Kind == source.Null {
		return
	}
	seen.missed = true
	if node.Kind == source.Object {
		for _, member := range node.Items {
			seen.beside = append(seen.beside, string(member.Name))
		}
	}
}

// Unseen returns the fields that were looked for in some record and found in
// none, unless they are optional. The mappers must have finished.
func (p *Program) Unseen(mappers []*Mapper) []UnseenField {
	var unseen []UnseenField
	for _, f := range p.fields {
		var all sighting
		for _, m := range mappers {
			seen := m.sightings[f.id]
			all = sighting{all.found || seen.found, all.missed || seen.missed, append(all.beside, seen.beside...)}
		}
		if all.found || !all.missed || f.optional && !f.vital {
			continue
		}
		slices.Sort(all.beside)
		names := slices.Compact(all.beside)
		// The step that was missed is the first with a close name, else the last.
		missing := slices.IndexFunc(f.steps, func(s step) bool { return suggest.Nearest(string(s.name), names) != "" })
		spec, wrapped := f.source.spec, ""
		if missing < 0 && f.vital && len(names) > 0 && spec.Path != "" && spec.Records == "" {
			wrapped = "; if one of them holds the records, name it with `records`"
		}
		if missing < 0 {
			missing = len(f.steps) - 1
		}
		err := p.job.Refusef(f.line, "no record of %s has the field %q%s%s", spec.Name(), f.name, f.advice(names, string(f.steps[missing].name)), wrapped)
		unseen = append(unseen, UnseenField{Label: f.label, Column: f.column, Err: err})
	}
	return unseen
}
