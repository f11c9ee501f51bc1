package mapping

import (
	"fmt"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/idemgraph/idemgraph/internal/identity"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
)

// end returns the id of an end whose Name is set. With `by` there is none yet.
func (m *Mapper) end(p *endPlan, end *EndFact) (model.ID, error) {
	if !p.By {
		return m.id(p.namespace, p.key, end.Name)
	}
	start := len(m.aliases)
	for _, prefix := range p.by {
		m.addAlias(prefix, end.Name)
	}
	end.Aliases = slices.Clip(m.aliases[start:])
	return nil, nil
}

// connect completes the key of an edge whose To.Name is set.
func (m *Mapper) connect(p *plan, f *Fact) (err error) {
	if f.Key.Dst, err = m.end(p.to, &f.To); err != nil {
		return err
	}
	if p.rank != nil {
		f.Key.Rank, err = m.rank(p.rank)
	} else if len(p.key) > 0 {
		f.Name, err = m.neededKey(p.key)
		f.Key.Rank, f.Check = identity.Rank(f.Name)
	}
	return err
}

func (m *Mapper) rank(r *reader) (int64, error) {
	v, err := m.value(r)
	switch {
	case err != nil:
		return 0, err
	case !v.Given():
		return 0, r.empty()
	case v.Int == math.MinInt64:
		return 0, fmt.Errorf("%s is %d, the one integer that NebulaGraph cannot take as a rank; use `key`", r.subject, v.Int)
	default:
		return v.Int, nil
	}
}

func (m *Mapper) fillEdge(p *plan, f *Fact) (err error) {
	if f.Row, err = m.row(&p.row); err != nil || p.Dangling != StubDangling {
		return err
	}
	if p.from != nil {
		if err := m.stub(p.from, &f.From); err != nil {
			return err
		}
	}
	return m.stub(p.to, &f.To)
}

func (m *Mapper) stub(p *endPlan, end *EndFact) (err error) {
	end.Check = p.namespace.Check(end.Name)
	end.Stub, err = m.row(p.stub)
	return err
}

// aliasesOf gives a vertex an alias for each value, or each item of a list, of
// the fields by which ends look for it.
func (m *Mapper) aliasesOf(p *plan) ([]Alias, error) {
	start := len(m.aliases)
	for _, alias := range p.aliases {
		node, err := m.node(alias.value)
		if err != nil {
			return nil, err
		}
		values := node.Items
		if node.Kind != source.List {
			m.names = append(m.names[:0], *node)
			values = m.names
		}
		for i := range values {
			text, err := m.spellPart(alias.value, &values[i])
			if err != nil {
				return nil, err
			}
			if len(text) > 0 {
				m.addAlias(alias.prefix, text)
			}
		}
	}
	return slices.Clip(m.aliases[start:]), nil
}

func (m *Mapper) addAlias(prefix string, text []byte) {
	start := len(m.bytes)
	m.bytes = append(append(m.bytes, prefix...), text...)
	m.aliases = append(m.aliases, xxh3.Hash128(m.bytes[start:]).Bytes())
	m.bytes = m.bytes[:start]
}
