package mapping

import (
	"fmt"
	"slices"

	"github.com/idemgraph/idemgraph/internal/expression"
	"github.com/idemgraph/idemgraph/internal/identity"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/value"
)

// Mapper turns records into facts, on one goroutine.
type Mapper struct {
	program   *Program
	bound     binding
	sightings []sighting
	machine   expression.Machine
	env       recordEnv

	// scopes has the record, then the current item of each `each` around a rule:
	// a top-level one, one for each level of children, and a link's.
	scopes [MaxDepth + 3]scope
	// public is what the access of the current record says.
	public bool
	// lenient is true while reading a record that will not be loaded.
	lenient  bool
	jobError error

	// The facts of a record are cut from these, which are reused for the next.
	// When one grows, what was cut from it before stays valid.
	facts, grants []Fact
	owned         [MaxDepth + 1]ownedFacts
	aliases       []Alias
	bytes         []byte
	rows          model.Row

	// parts and names are scratch for one key and for one list of grantees.
	parts [][]byte
	names []source.Node
	// composed is the last value of a template, and the others are its scratch.
	composed            source.Node
	joined, ingredients []byte
}

// scope is a record, or the current item of an `each`.
type scope struct {
	node  *source.Node
	index int
	// pieces holds the items of a text that was split.
	pieces []source.Node
	// made holds the last value that was made up for the item, such as $index.
	made source.Node
}

// ownedFacts holds what belongs to the vertices of one depth, so that those of
// one vertex lie side by side.
type ownedFacts struct {
	links, children []Fact
	repeats         map[identity.Content]int
}

// NewMapper returns a Mapper for one goroutine.
func (p *Program) NewMapper() *Mapper {
	return &Mapper{
		program: p,
		bound:   binding{columns: make([]column, len(p.fields)), plain: slices.Repeat([]int{-1}, len(p.fields))},
		// Spare room keeps two mappers from writing to one cache line.
		sightings: make([]sighting, len(p.fields), len(p.fields)+64),
		facts:     make([]Fact, 0, 4),
		bytes:     make([]byte, 0, 1024),
		rows:      make(model.Row, 0, 1024),
	}
}

// since returns the bytes that were added from start on.
func (m *Mapper) since(start int) []byte { return slices.Clip(m.bytes[start:]) }

// Map returns what the top-level rules of the bound source make of a record:
// nothing if they all filter it. The facts may alias the record. A bad record is
// a fact too; the error is for a fault of the job, and matches model.ErrRefused.
func (m *Mapper) Map(rec *source.Record) ([]Fact, error) {
	m.reset()
	m.scopes[0].node = &rec.Value
	for _, p := range m.bound.source.tops {
		if p.each == nil {
			m.top(p, rec)
		} else {
			m.topEach(p, rec)
		}
	}
	if rec.Tombstone || rec.Only != nil {
		m.narrow(rec)
	}
	if rec.Err != nil {
		// What can be made out of a broken record says nothing about the job.
		return m.facts, nil
	}
	return m.facts, m.jobError
}

func (m *Mapper) reset() {
	m.facts, m.grants, m.aliases = m.facts[:0], m.grants[:0], m.aliases[:0]
	m.bytes, m.rows, m.jobError = m.bytes[:0], m.rows[:0], nil
	for depth := range m.owned {
		owned := &m.owned[depth]
		if len(owned.links)+len(owned.children) == 0 {
			break
		}
		owned.links, owned.children = reuse(owned.links), reuse(owned.children)
	}
}

// maxKeptFacts stops one huge record from pinning its memory for a whole run.
const maxKeptFacts = 1 << 14

func reuse(facts []Fact) []Fact {
	if cap(facts) > maxKeptFacts && len(facts) < cap(facts)/8 {
		return nil
	}
	return facts[:0]
}

// add appends a fact. The pointer is valid until the list grows again.
func add(facts *[]Fact, rule *Rule) *Fact {
	*facts = slices.Grow(*facts, 1)[:len(*facts)+1]
	f := &(*facts)[len(*facts)-1]
	*f = Fact{Rule: rule}
	return f
}

func dropLast(facts *[]Fact) { *facts = (*facts)[:len(*facts)-1] }

func (f *Fact) keyless(err error) { *f = Fact{Rule: f.Rule, Status: Keyless, Reason: err.Error()} }

// items returns what a plan's `each` repeats over.
func (m *Mapper) items(p *plan) ([]source.Node, error) {
	node, s := m.lookup(p.each), &m.scopes[p.level]
	switch {
	case !isScalar(node):
		return node.Items, nil
	case node.Kind == source.Null || len(value.Trim(node.Text)) == 0:
		return nil, nil
	case len(p.split) == 0:
		return nil, fmt.Errorf("field %q (each): %q is not a list or an object; to cut text into items, add `split`", p.each.name, clip(node.Text))
	default:
		s.pieces = appendPieces(s.pieces[:0], node.Text, p.split)
		return s.pieces, nil
	}
}

// enter makes an item the one whose fields are read. A null is no item, though
// it keeps its position.
func (m *Mapper) enter(p *plan, items []source.Node, i int) bool {
	s := &m.scopes[p.level]
	s.node, s.index = &items[i], i
	return items[i].Kind != source.Null
}

func (m *Mapper) topEach(p *plan, rec *source.Record) {
	m.lenient = rec.Err != nil || rec.Tombstone
	items, err := m.items(p)
	before := len(m.facts)
	for i := range items {
		if m.enter(p, items, i) {
			m.top(p, rec)
		}
	}
	switch {
	case len(m.facts) > before:
	case rec.Err != nil:
		add(&m.facts, p.Rule).keyless(rec.Err)
	case err != nil:
		add(&m.facts, p.Rule).keyless(err)
	case p.Mirror == MirrorFrom:
		// An empty list still shows its `from` key, which then has no edges.
		m.scopes[p.level].node = null
		m.unloaded(p, Filtered, nil)
	}
}

// top maps a record, or the current item of it, by a top-level rule.
func (m *Mapper) top(p *plan, rec *source.Record) {
	status, err := m.judge(p, rec)
	if status != Put {
		m.unloaded(p, status, err)
		return
	}
	f := add(&m.facts, p.Rule)
	if err := m.identify(p, f); err != nil {
		f.keyless(err)
		return
	}
	if err = m.access(p, f); err == nil {
		err = m.fill(p, f)
	}
	if err != nil {
		f.Status, f.Reason, f.Links, f.Children = Rejected, err.Error(), nil, nil
		f.Row, _ = m.versionRow(p)
	}
}

// judge decides what a record says about its key, before its values are read.
func (m *Mapper) judge(p *plan, rec *source.Record) (Status, error) {
	m.lenient = false
	switch {
	case rec.Err != nil:
		return Malformed, rec.Err
	case rec.Tombstone:
		return Delete, nil
	}
	if wanted, err := m.wanted(p); err != nil {
		return Rejected, err
	} else if !wanted {
		return Filtered, nil
	}
	if p.deletes == nil {
		return Put, nil
	}
	deleted, err := m.test(p.deletes)
	if err == nil && deleted && len(p.Latest) > 0 {
		_, err = m.versionRow(p)
	}
	switch {
	case err != nil:
		return Rejected, err
	case deleted:
		return Delete, nil
	default:
		return Put, nil
	}
}

func (m *Mapper) wanted(p *plan) (bool, error) {
	if p.where == nil {
		return true, nil
	}
	return m.test(p.where)
}

// unloaded gives the fact of a record whose values are not wanted. reason is nil
// for Delete and Filtered.
func (m *Mapper) unloaded(p *plan, status Status, reason error) {
	if status == Filtered && !p.Access && p.Mirror != MirrorFrom {
		return
	}
	m.lenient = true
	f := add(&m.facts, p.Rule)
	err := m.identify(p, f)
	switch {
	case err == nil && (status != Malformed || p.Access):
	case status == Filtered && (f.Key.Src != nil || f.From.Aliases != nil):
		// The `from` key has been seen, whatever the rest of the edge is.
		f.Key, f.To = model.Key{Src: f.Key.Src}, EndFact{}
	case status == Filtered:
		dropLast(&m.facts)
		return
	case reason != nil:
		f.keyless(reason)
		return
	default:
		f.keyless(err)
		return
	}
	f.Status = status
	f.Row, _ = m.versionRow(p)
	if reason != nil {
		f.Reason = reason.Error()
	}
	if status != Malformed {
		// Access that cannot be read stays empty, which grants nothing.
		_ = m.access(p, f)
	}
}

// identify sets the key of a top-level fact.
func (m *Mapper) identify(p *plan, f *Fact) error {
	if p.Role == Vertex {
		name, err := m.neededKey(p.key)
		if err != nil {
			return err
		}
		return m.name(p, f, name)
	}
	var err error
	if f.From.Name, err = m.neededKey(p.from.key); err != nil {
		return err
	}
	if f.Key.Src, err = m.end(p.from, &f.From); err != nil {
		return err
	}
	if f.To.Name, err = m.neededKey(p.to.key); err != nil {
		return err
	}
	return m.connect(p, f)
}

// name gives a vertex or a child its identity.
func (m *Mapper) name(p *plan, f *Fact, name []byte) (err error) {
	f.Name, f.Check = name, p.namespace.Check(name)
	if p.watched {
		f.Check = p.namespace.Check(m.ingredients)
	}
	f.Key.Src, err = m.id(p.namespace, p.key, name)
	return err
}

// fill reads the values of a fact that is to be loaded, and what it owns.
func (m *Mapper) fill(p *plan, f *Fact) (err error) {
	if p.Label.Edge {
		return m.fillEdge(p, f)
	}
	if p.aliases != nil {
		if f.Aliases, err = m.aliasesOf(p); err != nil {
			return err
		}
	}
	if f.Row, err = m.row(&p.row); err != nil {
		return err
	}
	if p.links != nil {
		if f.Links, err = m.links(p); err != nil {
			return err
		}
	}
	if p.children != nil {
		f.Children, err = m.children(p, f.Name)
	}
	return err
}
