package mapping

import (
	"fmt"
	"slices"

	"github.com/idemgraph/idemgraph/internal/identity"
)

// links maps the links of the current vertex or child. It fails only if their
// list cannot be read, since the record then does not say what they are.
func (m *Mapper) links(holder *plan) ([]Fact, error) {
	links := &m.owned[holder.Depth].links
	start := len(*links)
	for _, p := range holder.links {
		if p.each == nil {
			m.link(p, links)
			continue
		}
		items, err := m.items(p)
		if err != nil {
			return nil, err
		}
		*links = slices.Grow(*links, len(items))
		for i := range items {
			if m.enter(p, items, i) {
				m.link(p, links)
			}
		}
	}
	return slices.Clip((*links)[start:]), nil
}

func (m *Mapper) link(p *plan, links *[]Fact) {
	wanted, reason := m.wanted(p)
	if reason == nil && !wanted {
		return
	}
	name, err := m.keyText(p.to.key)
	if err == nil && len(name) == 0 {
		return
	}
	f := add(links, p.Rule)
	if f.To.Name = name; err == nil {
		err = m.connect(p, f)
	}
	if err != nil {
		f.keyless(p.within(m, err))
		return
	}
	if reason == nil {
		reason = m.fillEdge(p, f)
	}
	if reason != nil {
		f.Status, f.Reason = Rejected, p.within(m, reason).Error()
		f.Row, _ = m.versionRow(p)
	}
}

// within says which link or child of the record an error is about.
func (p *plan) within(m *Mapper, err error) error {
	if p.each == nil {
		return fmt.Errorf("%s: %w", p.Label.Name, err)
	}
	return fmt.Errorf("%s from %s[%d]: %w", p.Label.Name, p.each.name, m.scopes[p.level].index, err)
}

// children maps the children of the current vertex or child, whose key is parent.
func (m *Mapper) children(holder *plan, parent []byte) ([]Fact, error) {
	owned := &m.owned[holder.Depth]
	start := len(owned.children)
	for _, p := range holder.children {
		if len(p.key) > 0 {
			owned.forgetRepeats()
		}
		if p.each == nil {
			if err := m.child(p, owned, parent, 0); err != nil {
				return nil, p.within(m, err)
			}
			continue
		}
		items, err := m.items(p)
		if err != nil {
			return nil, err
		}
		owned.children = slices.Grow(owned.children, len(items))
		for i := range items {
			if !m.enter(p, items, i) {
				continue
			}
			if err := m.child(p, owned, parent, i); err != nil {
				return nil, p.within(m, err)
			}
		}
	}
	return slices.Clip(owned.children[start:]), nil
}

// forgetRepeats replaces a large map, since clearing it would cost its full size
// for every later parent.
func (o *ownedFacts) forgetRepeats() {
	if o.repeats == nil || len(o.repeats) > 256 {
		o.repeats = map[identity.Content]int{}
	}
	clear(o.repeats)
}

func (m *Mapper) child(p *plan, owned *ownedFacts, parent []byte, position int) error {
	if wanted, err := m.wanted(p); err != nil || !wanted {
		return err
	}
	var own []byte
	if len(p.key) > 0 {
		var err error
		if own, err = m.neededKey(p.key); err != nil {
			return err
		}
	}
	start := len(m.bytes)
	if own == nil {
		m.bytes = identity.AppendPositionKey(m.bytes, parent, position)
	} else {
		content := identity.ContentOf(own)
		m.bytes = identity.AppendContentKey(m.bytes, parent, content, owned.repeats[content])
		owned.repeats[content]++
	}
	f := add(&owned.children, p.Rule)
	if err := m.name(p, f, m.since(start)); err != nil {
		return err
	}
	return m.fill(p, f)
}
