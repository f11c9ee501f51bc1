package mapping

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/value"
)

// access sets who may see a record. After an error that is nobody.
func (m *Mapper) access(p *plan, f *Fact) error {
	if p.access == nil {
		return nil
	}
	m.public = false
	if p.access.public != nil {
		public, err := m.value(p.access.public)
		if err != nil {
			return err
		}
		m.public = public.Int != 0
	}
	start := len(m.grants)
	for _, g := range p.access.grants {
		if err := m.grantAll(g); err != nil {
			return err
		}
	}
	f.Access = Access{Grants: slices.Clip(m.grants[start:]), Public: m.public}
	return nil
}

// grantAll adds the grants of one rule, in the order of their names.
func (m *Mapper) grantAll(g *grantPlan) error {
	if err := m.grantees(g); err != nil {
		return err
	}
	slices.SortFunc(m.parts, bytes.Compare)
	for _, name := range slices.CompactFunc(m.parts, bytes.Equal) {
		stored, err := g.names.parser.Parse(name, value.Text)
		if err != nil {
			return g.names.fault(name, err)
		}
		id, err := m.id(g.to.namespace, g.to.key, name)
		if err != nil {
			return err
		}
		f := add(&m.grants, g.Rule)
		f.Key.Dst, f.Row = id, m.sparseRow(g.Label, -1, model.Value{})
		f.To.Name, f.To.Check, f.To.Stub = name, g.to.namespace.Check(name), m.sparseRow(g.to.stub.label, g.name, stored)
	}
	return nil
}

// grantees puts the names that a record gives into m.parts.
func (m *Mapper) grantees(g *grantPlan) error {
	node, err := m.node(g.names)
	if err != nil {
		return err
	}
	names := node.Items
	switch {
	case node.Kind == source.List:
	case isScalar(node) && node.Kind != source.Null && len(g.split) > 0:
		m.names = appendPieces(m.names[:0], node.Text, g.split)
		names = m.names
	default:
		m.names = append(m.names[:0], *node)
		names = m.names
	}
	m.parts = m.parts[:0]
	for i := range names {
		if name := &names[i]; !isScalar(name) || name.Kind == source.Bool {
			return fmt.Errorf("%s is not a name or a list of names; pick the names out with `expr`, as in map(users, .name)", g.names.subject)
		} else if text := value.Trim(name.Text); name.Kind != source.Null && len(text) > 0 {
			m.parts = append(m.parts, text)
		}
	}
	return nil
}

// sparseRow encodes a row that sets at most one column.
func (m *Mapper) sparseRow(label *Label, column int, v model.Value) model.Row {
	start := len(m.rows)
	for i := range label.Columns {
		if i == column {
			m.rows = m.rows.Append(v)
		} else {
			m.rows = m.rows.Append(model.Value{})
		}
	}
	return slices.Clip(m.rows[start:])
}
