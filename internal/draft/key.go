package draft

import (
	"cmp"
	"context"
	"slices"

	"github.com/idemgraph/idemgraph/internal/audit/suspect"
	"github.com/idemgraph/idemgraph/internal/draft/profile"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/value"
)

// key is what tells a table's rows apart.
type key struct {
	// columns is empty if only the whole record does.
	columns []*profile.Column
	// latest orders the rows of one key.
	latest *profile.Column
	// passedOver is named like the table's key, but cannot be it.
	passedOver *profile.Column
}

// single returns the key's column, if it has just one.
func (k key) single() *profile.Column {
	if len(k.columns) != 1 {
		return nil
	}
	return k.columns[0]
}

// fitness ranks columns for a place in a key.
type fitness uint8

const (
	ownID fitness = iota
	someID
	leading
	othersID
	plain
	doubtful
	numbering
	quantity
)

// The search for a key is bounded.
const (
	maxParts      = 4
	maxCandidates = 10
	// maxProofs is how many keys are tried on all rows.
	maxProofs = 12
)

func wordsOf(c *profile.Column) []string { return wordsOfName(c.Name) }

func kindOf(c *profile.Column) model.Kind { return c.Type().Type.Kind }

// isID reports whether a column is named like a key, of whatever.
func isID(c *profile.Column) bool { return idWords.ends(wordsOf(c)) }

// isOwnID reports whether a column is named like the key of a thing.
func isOwnID(c *profile.Column, thing []string) bool {
	words := wordsOf(c)
	return isID(c) && len(words) == 1 || mentions(words, thing) && len(subject(words)) <= len(thing) && !kinWords.hasAny(words)
}

func (d *drafter) fitness(t *table, c *profile.Column) fitness {
	words := wordsOf(c)
	switch kind, doubt := kindOf(c), c.Doubt(); {
	case doubt == suspect.RowNumber:
		return numbering
	case isOwnID(c, t.words) && (isID(c) || c == t.Columns[0]):
		return ownID
	case kind == model.Double || kind == model.Bool:
		return quantity
	case isEndName(words) || slices.ContainsFunc(d.tables, func(other *table) bool { return mentions(words, other.words) }):
		return othersID
	case isID(c):
		return someID
	case c == t.Columns[0] && (doubt <= suspect.Random || doubt == suspect.Clock && kind == model.Int64):
		return leading
	case doubt <= suspect.Random && kind != model.Int64, handleWords.ends(words):
		return plain
	case kind == model.Int64 && doubt != suspect.Clock:
		return quantity
	default:
		return doubtful
	}
}

// keySearch tries sets of a table's columns, the likeliest first.
type keySearch struct {
	table   *table
	fitness map[*profile.Column]fitness
	// ranked has the fittest columns first, and candidates those of them that have a
	// value in every row.
	ranked, candidates []*profile.Column
	// given are in every key that is tried.
	given  []*profile.Column
	proofs int
}

func (d *drafter) newKeySearch(t *table, given ...*profile.Column) *keySearch {
	s := &keySearch{table: t, fitness: map[*profile.Column]fitness{}, given: given}
	for _, c := range t.Columns {
		if s.fitness[c] = d.fitness(t, c); !c.Nested() && !slices.Contains(given, c) {
			s.ranked = append(s.ranked, c)
		}
	}
	idRank := func(c *profile.Column) int {
		if words := wordsOf(c); s.fitness[c] == ownID && isID(c) {
			return slices.Index(idWords, words[len(words)-1])
		}
		return len(idWords)
	}
	slices.SortStableFunc(s.ranked, func(a, b *profile.Column) int {
		return cmp.Or(cmp.Compare(s.fitness[a], s.fitness[b]), cmp.Compare(idRank(a), idRank(b)))
	})
	s.candidates = slices.DeleteFunc(slices.Clone(s.ranked), func(c *profile.Column) bool { return c.Empty() > 0 })
	s.candidates = s.candidates[:min(len(s.candidates), maxCandidates)]
	return s
}

func (s *keySearch) identifies(ctx context.Context, columns ...*profile.Column) (bool, error) {
	columns = slices.Concat(s.given, columns)
	if may, err := s.table.MayIdentify(columns); !may || err != nil || s.proofs == maxProofs {
		return false, err
	}
	s.proofs++
	unique, repeats, err := s.table.Identifies(ctx, columns)
	if unique {
		s.table.repeats = repeats
	}
	return unique, err
}

// attempt is the keys of some size whose least fit column lies in a range.
type attempt struct {
	parts       int
	best, worst fitness
}

// vertexAttempts put two ids before one column that may be unique by chance.
var vertexAttempts = []attempt{
	{1, someID, leading}, {2, ownID, othersID}, {1, othersID, doubtful}, {2, plain, numbering},
	{3, ownID, numbering}, {1, numbering, numbering}, {maxParts, ownID, numbering},
	{2, quantity, quantity}, {1, quantity, quantity}, {3, quantity, quantity},
}

// find returns the first columns that identify the rows, in the table's order, or nil.
func (s *keySearch) find(ctx context.Context, attempts []attempt) ([]*profile.Column, error) {
	for _, a := range attempts {
		for _, columns := range combinations(s.candidates, a.parts) {
			if least := s.fitness[columns[a.parts-1]]; least < a.best || least > a.worst {
				continue
			}
			if unique, err := s.identifies(ctx, columns...); unique || err != nil {
				return slices.DeleteFunc(slices.Clone(s.table.Columns), func(c *profile.Column) bool { return !slices.Contains(columns, c) }), err
			}
		}
	}
	return nil, nil
}

// combinations lists the ways to pick n columns, those of the first columns first.
func combinations(columns []*profile.Column, n int) (all [][]*profile.Column) {
	if n == 0 {
		return [][]*profile.Column{nil}
	}
	for last := n - 1; last < len(columns); last++ {
		for _, start := range combinations(columns[:last], n-1) {
			all = append(all, append(slices.Clip(start), columns[last]))
		}
	}
	return all
}

func (d *drafter) chooseKeys(ctx context.Context) (err error) {
	for _, t := range d.tables {
		if t.key, err = d.chooseKey(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

func (d *drafter) chooseKey(ctx context.Context, t *table) (key, error) {
	s := d.newKeySearch(t)
	var k key
	if i := slices.IndexFunc(s.ranked, func(c *profile.Column) bool { return s.fitness[c] == ownID && isID(c) }); i >= 0 {
		k.passedOver = s.ranked[i]
	}
	var err error
	if k.columns, err = s.find(ctx, []attempt{{1, ownID, ownID}}); k.columns != nil || err != nil {
		if k.single() == k.passedOver {
			k.passedOver = nil
		}
		return k, err
	}
	if i := slices.IndexFunc(t.Columns, isVersion); i >= 0 && k.passedOver != nil && k.passedOver.Empty() == 0 {
		if unique, err := s.identifies(ctx, k.passedOver, t.Columns[i]); unique || err != nil {
			return key{columns: []*profile.Column{k.passedOver}, latest: t.Columns[i]}, err
		}
	}
	if k.columns, err = s.find(ctx, vertexAttempts); k.columns == nil && err == nil {
		_, t.repeats, err = t.Identifies(ctx, nil)
	}
	return k, err
}

func isVersion(c *profile.Column) bool {
	typ := c.Type()
	ordered := value.IsTemporal(typ.Type.Kind) || typ.Type.Kind == model.Int64
	return ordered && versionWords.hasAny(wordsOf(c)) && c.Empty() == 0 && len(typ.Nulls) == 0
}
