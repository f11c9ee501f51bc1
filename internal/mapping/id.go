package mapping

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize/english"

	"github.com/idemgraph/idemgraph/internal/identity"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/suggest"
)

// tagKey is how a tag's ids are made: by its first mapping or, if it has none,
// by the first end that names it.
type tagKey struct {
	namespace *identity.Namespace
	key       keyReader
	plan      *plan
}

// ID returns the id of a tag's vertex. values has one entry for each part of the
// key, spelt as in the source; for a computed part it is the result. A child takes its
// parent's values and then its position or its own key, or else one value that
// is its whole key, such as T1#0.
func (p *Program) ID(tag string, values []string) (model.ID, error) {
	k, known := p.keys[tag]
	if !known {
		return nil, model.Refusef("the job makes no ids for a tag %q%s", tag, suggest.Hint(tag, slices.Sorted(maps.Keys(p.keys))))
	}
	m := p.NewMapper()
	var name []byte
	var err error
	if k.isChild() && len(values) == 1 {
		name = []byte(values[0])
	} else if len(values) != k.width() {
		return nil, model.Refusef("the key of %s takes %s, not %d", tag, english.Plural(k.width(), "value", ""), len(values))
	} else if name, err = m.keyOfValues(k, values); err != nil {
		return nil, model.Refusef("%w", err)
	}
	id, err := m.id(k.namespace, k.key, name)
	if err != nil {
		return nil, model.Refusef("%w", err)
	}
	return id, nil
}

func (k tagKey) isChild() bool { return k.plan != nil && k.plan.Role == Child }

func (k tagKey) parent() tagKey { return tagKey{key: k.plan.holder.key, plan: k.plan.holder} }

// width counts the values that name a vertex.
func (k tagKey) width() int {
	if k.isChild() {
		return k.parent().width() + max(len(k.key), 1)
	}
	return len(k.key)
}

func (m *Mapper) keyOfValues(k tagKey, values []string) ([]byte, error) {
	if !k.isChild() {
		return m.joinValues(k.key, values)
	}
	split := k.parent().width()
	parent, err := m.keyOfValues(k.parent(), values[:split])
	if err != nil {
		return nil, err
	}
	if len(k.key) > 0 {
		own, err := m.joinValues(k.key, values[split:])
		return identity.AppendContentKey(nil, parent, identity.ContentOf(own), 0), err
	}
	position, err := strconv.Atoi(values[split])
	if err != nil || position < 0 {
		return nil, fmt.Errorf("%q is not the position of a child, which counts from 0", values[split])
	}
	return identity.AppendPositionKey(nil, parent, position), nil
}

func (m *Mapper) joinValues(key keyReader, values []string) ([]byte, error) {
	m.parts = m.parts[:0]
	for i, r := range key {
		text, err := m.spellPart(r, &source.Node{Kind: source.String, Text: []byte(values[i])})
		if err != nil {
			return nil, err
		}
		if len(text) == 0 {
			return nil, r.empty()
		}
		m.parts = append(m.parts, text)
	}
	if len(key) == 1 {
		return m.parts[0], nil
	}
	return m.joinParts(key)
}
