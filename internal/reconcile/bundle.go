package reconcile

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
)

// bundle is what travels with a vertex until it is known to be the winner.
// Records that say the same have the same content, whichever source they are from.
type bundle struct {
	// name is the key's text, unless that is the id.
	name    []byte
	aliases []byte
	access  access
	// links and children are lists of members.
	links, children []byte
}

// access is who may see a record.
type access struct {
	public bool
	// grants is a list of members.
	grants []byte
}

// member is a link, child or grant inside a bundle.
type member struct {
	// nth is the position of its rule among its owner's.
	nth int
	key model.Key
	// A rejected member's row is the reason.
	item item
}

// ends is what travels with an edge.
type ends [2]end

type end struct {
	// name is the key's text, unless that is the id.
	name    []byte
	aliases []byte
	stub    model.Row
	check   uint64
}

// appendSection appends what fill appends, behind its length.
func appendSection(b []byte, fill func([]byte) []byte) []byte {
	start := len(b) + 1
	b = fill(append(b, 0))
	var length [binary.MaxVarintLen64]byte
	n := binary.PutUvarint(length[:], uint64(len(b)-start))
	b[start-1] = length[0]
	return slices.Insert(b, start, length[1:n]...)
}

// cutSection is model.CutBytes for encodings that leave out their empty tail.
func cutSection(b []byte) (section, rest []byte) {
	if len(b) == 0 {
		return nil, nil
	}
	return model.CutBytes(b)
}

func appendName(b, name []byte, id model.ID) []byte {
	if bytes.Equal(name, id) {
		name = nil
	}
	return model.AppendBytes(b, name)
}

func appendAliases(b []byte, aliases []mapping.Alias) []byte {
	b = binary.AppendUvarint(b, uint64(len(aliases)*len(mapping.Alias{})))
	for i := range aliases {
		b = append(b, aliases[i][:]...)
	}
	return b
}

// appendExtra appends a fact's bundle or ends.
func appendExtra(b []byte, f *mapping.Fact) []byte {
	if f.Rule.Label.Edge {
		return appendEnds(b, f)
	}
	b = appendName(b, f.Name, f.Key.Src)
	if len(f.Aliases)+len(f.Links)+len(f.Children)+len(f.Access.Grants) == 0 && !f.Access.Public {
		return b
	}
	b = appendAliases(b, f.Aliases)
	b = appendSection(b, func(b []byte) []byte {
		return appendMembers(appendFlag(b, f.Access.Public), f.Access.Grants, f.Rule.Grants)
	})
	b = appendSection(b, func(b []byte) []byte { return appendMembers(b, f.Links, f.Rule.Links) })
	return appendMembers(b, f.Children, f.Rule.Children)
}

func appendFlag(b []byte, set bool) []byte {
	if set {
		return append(b, 1)
	}
	return append(b, 0)
}

func decodeBundle(b []byte) (d bundle) {
	var access []byte
	d.name, b = cutSection(b)
	d.aliases, b = cutSection(b)
	access, b = cutSection(b)
	d.links, d.children = cutSection(b)
	d.access = decodeAccess(access)
	return d
}

func (a access) append(b []byte) []byte { return append(appendFlag(b, a.public), a.grants...) }

func decodeAccess(b []byte) access {
	if len(b) == 0 {
		return access{}
	}
	return access{public: b[0] == 1, grants: b[1:]}
}

// intersect returns what both give.
func (a access) intersect(other access) access {
	both := access{public: a.public && other.public, grants: a.grants}
	if bytes.Equal(a.grants, other.grants) {
		return both
	}
	given := map[string]bool{}
	for grant := range sections(other.grants) {
		given[string(grant)] = true
	}
	both.grants = nil
	for grant := range sections(a.grants) {
		if given[string(grant)] {
			both.grants = model.AppendBytes(both.grants, grant)
		}
	}
	return both
}

func appendMembers(b []byte, facts []mapping.Fact, rules []*mapping.Rule) []byte {
	for i := range facts {
		f := &facts[i]
		b = appendSection(b, func(b []byte) []byte {
			b = binary.AppendUvarint(b, uint64(slices.Index(rules, f.Rule)))
			b = appendSection(b, func(b []byte) []byte { return model.AppendKey(b, keyOf(f)) })
			it := item{kind: kind(f.Status), facts: 1, check: f.Check, row: f.Row}
			if f.Status != mapping.Put {
				it.row = model.Row(f.Reason)
			}
			return appendExtra(it.append(b), f)
		})
	}
	return b
}

func sections(b []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(b) > 0 {
			var section []byte
			if section, b = model.CutBytes(b); !yield(section) {
				return
			}
		}
	}
}

func (m *member) decode(b []byte) {
	nth, b := model.CutUvarint(b)
	key, b := model.CutBytes(b)
	m.nth, m.key = int(nth), model.DecodeKey(key)
	m.item.decode(b)
}

// edgeKey keeps a key an edge's although its end is yet to be found.
func edgeKey(key model.Key) model.Key {
	if key.Dst == nil {
		key.Dst = model.ID{}
	}
	return key
}

func keyOf(f *mapping.Fact) model.Key {
	if f.Rule.Label.Edge {
		return edgeKey(f.Key)
	}
	return f.Key
}

func appendEnds(b []byte, f *mapping.Fact) []byte {
	start := len(b)
	b = appendName(appendName(b, f.From.Name, f.Key.Src), f.To.Name, f.Key.Dst)
	if f.Rule.Dangling != mapping.StubDangling && len(f.From.Aliases)+len(f.To.Aliases) == 0 {
		if len(b) == start+2 {
			return b[:start]
		}
		return b
	}
	for _, e := range [...]*mapping.EndFact{&f.From, &f.To} {
		b = model.AppendBytes(appendAliases(b, e.Aliases), e.Stub)
		b = binary.LittleEndian.AppendUint64(b, e.Check)
	}
	return b
}

func decodeEnds(b []byte) (d ends) {
	d[0].name, b = cutSection(b)
	d[1].name, b = cutSection(b)
	for i := 0; len(b) > 0; i++ {
		d[i].aliases, b = model.CutBytes(b)
		d[i].stub, b = model.CutBytes(b)
		d[i].check, b = binary.LittleEndian.Uint64(b), b[8:]
	}
	return d
}
