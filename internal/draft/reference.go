package draft

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/draft/profile"
	"github.com/idemgraph/idemgraph/internal/model"
)

// evidence is why a column's name suggests that it holds a table's keys.
type evidence uint8

const (
	// byPlace is a first or second column, which counts only for an edge's ends.
	byPlace evidence = iota
	// byValues is a name that says nothing, and byRole one that points at any table.
	byValues
	byRole
	// byHint is a name that suits this table better than others.
	byHint
	byName
)

// reference is a column that holds the keys of a table.
type reference struct {
	column *profile.Column
	to     *table
	// key is the column of to that has the values: its key, or else a handle.
	key *profile.Column
	evidence
	found profile.Overlap
}

// byHandle reports whether the values are in another column than the table's key.
func (r *reference) byHandle() bool { return r.to != nil && r.key != r.to.key.single() }

// missing counts the rows whose value is no key.
func (r *reference) missing() int64 { return r.column.Filled - r.found.Rows }

func (r *reference) share() float64 { return float64(r.found.Rows) / float64(r.column.Filled) }

// compareReferences puts the likelier of a column's references first.
func compareReferences(a, b *reference) int {
	coverage := func(r *reference) float64 { return float64(r.found.Values) / float64(r.to.Rows) }
	return cmp.Or(cmp.Compare(b.evidence, a.evidence), cmp.Compare(b.found.Rows, a.found.Rows), cmp.Compare(coverage(b), coverage(a)))
}

// site is a column of a table or of its lists, with the words that name it.
type site struct {
	table *table
	words []string
}

// sites returns every column that could hold keys, in order.
func (d *drafter) sites() (columns []*profile.Column, sites map[*profile.Column]site) {
	sites = map[*profile.Column]site{}
	var visit func(t *table, rows *profile.Table, list []string)
	visit = func(t *table, rows *profile.Table, list []string) {
		for _, c := range rows.Columns {
			words := wordsOf(c)
			if c.Field == profile.ItemField || len(subject(words)) == 0 {
				words = slices.Concat(list, words)
			}
			if kind := kindOf(c); c.Filled > 0 && c.Comparable() && (kind == model.String || kind == model.Int64 || c.Pointed) {
				columns, sites[c] = append(columns, c), site{t, words}
			}
		}
		for _, c := range rows.Lists {
			visit(t, c.Items, wordsOf(c))
		}
	}
	for _, t := range d.tables {
		visit(t, t.Table, nil)
	}
	return columns, sites
}

// findReferences returns the likely references of each column, the likeliest first.
func (d *drafter) findReferences(ctx context.Context) (map[*profile.Column][]*reference, error) {
	columns, sites := d.sites()
	found := map[*profile.Column][]*reference{}
	for _, to := range d.tables {
		for _, key := range to.Columns {
			if !key.Comparable() || key != to.key.single() && !isHandle(key) {
				continue
			}
			references, err := to.referencesTo(ctx, key, columns, sites)
			if err != nil {
				return nil, err
			}
			for _, r := range references {
				found[r.column] = append(found[r.column], r)
			}
		}
	}
	for c, references := range found {
		// A handle counts only where no key does.
		if keys := slices.DeleteFunc(slices.Clone(references), (*reference).byHandle); len(keys) > 0 {
			found[c] = keys
		}
		slices.SortStableFunc(found[c], compareReferences)
	}
	return found, nil
}

func isHandle(c *profile.Column) bool {
	return handleWords.ends(wordsOf(c)) && kindOf(c) == model.String && c.Empty() == 0
}

// referencesTo returns those of the columns that hold the values of the table's key or handle.
func (t *table) referencesTo(ctx context.Context, key *profile.Column, columns []*profile.Column, sites map[*profile.Column]site) (references []*reference, err error) {
	overlapping, err := key.Within(columns)
	if err != nil {
		return nil, err
	}
	for _, c := range overlapping {
		r := &reference{column: c, to: t, key: key}
		if c == key || !r.weigh(sites[c]) {
			continue
		}
		if r.found, err = c.In(ctx, key); err != nil {
			return nil, err
		}
		if r.holds(sites[c].table) {
			references = append(references, r)
		}
	}
	if len(references) > 0 && key != t.key.single() {
		if unique, _, err := t.Identifies(ctx, []*profile.Column{key}); !unique || err != nil || t.key.latest != nil {
			return nil, err
		}
	}
	return references, nil
}

// weigh sets the evidence, and reports whether the reference is worth measuring.
func (r *reference) weigh(from site) bool {
	words, key := from.words, r.key
	if r.column == from.table.key.single() && (from.table == r.to || isOwnID(r.column, from.table.words)) {
		// Two tables may share a plain id, but numbers cannot show that.
		r.evidence = byRole
		return from.table != r.to && len(words) == 1 && slices.Equal(words, wordsOf(key)) && kindOf(key) == model.String
	}
	keyWords := wordsOf(key)
	likeKey := !r.to.headerless() && len(words) >= len(keyWords) && len(keyWords) > 0 && slices.Equal(words[len(words)-len(keyWords):], keyWords)
	generic := len(subject(keyWords)) == 0 || slices.Equal(keyWords, []string{"name"})
	switch {
	case mentions(words, r.to.words), likeKey && !generic:
		r.evidence = byName
	case likeKey && len(words) == 1 && isID(key), roleWords.ends(subject(words)) && personWords.ends(singular(r.to.words)):
		r.evidence = byHint
	case kinWords.hasAny(words) && isRoleName(words) && from.table == r.to, abbreviates(words, r.to.words) && (idWords.ends(words) || prepositions.ends(words)):
		r.evidence = byHint
	case len(subject(words)) == 1 && personWords.ends(subject(words)) && kindOf(key) == model.Int64:
		// A user's number is no film's, though both count from 1.
		r.evidence = byValues
	case isRoleName(words) || isEndName(words):
		r.evidence = byRole
	default:
		r.evidence = byValues
	}
	return true
}

// abbreviates reports whether a word starts a thing's name, as ship does shippers.
func abbreviates(words, thing []string) bool {
	name := strings.Join(thing, "")
	return slices.ContainsFunc(words, func(word string) bool { return len(word) >= 3 && strings.HasPrefix(name, word) })
}

// The share of a column's values that must be keys, by how much its name says.
const (
	namedShare   = 0.5
	hintedShare  = 0.8
	unnamedShare = 0.98
)

// holds reports whether enough values were found, given the name.
func (r *reference) holds(from *table) bool {
	switch share := r.share(); {
	case r.byHandle():
		// No stub can be made for a handle, and of two lists of the same ones neither leads.
		return r.missing() == 0 && r.column != from.key.single() && (r.found.Values < r.found.Rows || r.found.Values < r.to.Rows || !slices.Equal(wordsOf(r.column), wordsOf(r.key)))
	case r.evidence == byName:
		return share >= namedShare || isID(r.column)
	case r.column == from.key.passedOver && float64(r.found.Values) > hintedShare*float64(r.found.Rows):
		// An id that seldom repeats is a faulty key, and not a reference.
		return false
	case r.evidence > byValues:
		return share >= hintedShare
	case share < unnamedShare:
		return false
	case r.beyondChance():
		return r.column != from.key.single() || r.found.Values < r.to.Rows
	default:
		r.evidence = byPlace
		return slices.Contains(from.Columns[:min(len(from.Columns), 2)], r.column)
	}
}

// beyondChance is false for small numbers, which are among most tables' keys.
func (r *reference) beyondChance() bool {
	own, keys := r.column.Type(), r.key.Type()
	if own.Type.Kind != model.Int64 || keys.Type.Kind != model.Int64 {
		return own.Type.Kind == keys.Type.Kind
	}
	span := func(t profile.Type) float64 { return float64(t.High) - float64(t.Low) + 1 }
	density := float64(r.to.Rows) / span(keys)
	return math.Pow(density, float64(r.found.Values)) < 1e-4 && 2*span(own) >= span(keys)
}
