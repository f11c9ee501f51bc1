package mapping

import (
	"slices"

	"github.com/idemgraph/idemgraph/internal/source"
)

// narrow drops the facts of a message that do not count. A tombstone is for the
// mappings whose key it has, and is a reject only if there is none.
func (m *Mapper) narrow(rec *source.Record) {
	deletes := rec.Tombstone && slices.ContainsFunc(m.facts, func(f Fact) bool { return f.Status == Delete })
	kept := m.facts[:0]
	for i, f := range m.facts {
		if (!deletes || f.Status == Delete) && (rec.Only == nil || slices.Contains(rec.Only, i)) {
			kept = append(kept, f)
		}
	}
	m.facts = kept
}
