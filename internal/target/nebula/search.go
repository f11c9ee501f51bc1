package nebula

import (
	"context"
	"fmt"
	"slices"

	"github.com/idemgraph/idemgraph/internal/identity"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// No statement lists an edge neither of whose ends is a vertex, yet two things
// give it away. GO leads from any id to all that is connected with it. And
// PROFILE counts the edges whose source lies in a range, so halving a range that
// holds more edges than were visited spells out a source, a bit for each scan.
// That is slow, so each id that comes to light is first used to guess others.

// What the steps of a search cost, in rows that storaged reads.
const (
	// scanOverhead is the cost of a scan that finds nothing.
	scanOverhead = 4000
	// hopCost is that of the requests that go one edge further.
	hopCost = 2000
	// siblingsCost is that of trying the siblings of one id.
	siblingsCost = 256
)

const (
	// scansPerID is about what it takes to spell out a hashed id.
	scansPerID = 64
	// maxTried bounds the memory that siblings take.
	maxTried = 1 << 14
)

// search is the part of a listing that finds the edges that MATCH drops.
type search struct {
	*listing
	// keysOnly is the label without its columns.
	keysOnly *model.Label
	// stored is how many edges the label has, and listed how many needed no search.
	stored, listed int
	// spent is what the search has cost so far.
	spent int
	// reached holds the ids that are known to be an end of some edge.
	reached map[string]struct{}
}

// spellingCost is that of finding one source among stored edges.
func spellingCost(stored int) int { return scansPerID * (stored + scanOverhead) }

func (l *listing) searchable(stored int) bool { return spellingCost(stored) <= l.limits.searchRows }

// search visits the rest of the label's stored edges.
func (l *listing) search(ctx context.Context, stored int) error {
	s := &search{
		listing: l, keysOnly: &model.Label{Name: l.label.Name, Edge: true},
		stored: stored, listed: l.visited, reached: map[string]struct{}{},
	}
	if !l.searchable(stored) {
		return s.tooScattered()
	}
	known := make([]model.ID, 0, len(l.degrees))
	for id := range l.degrees {
		known = s.reach(known, model.ID(id))
	}
	if err := s.explore(ctx, known); err != nil {
		return err
	}
	if err := s.narrow(ctx, everyID(l.ids), stored); err != nil {
		return err
	}
	if s.visited < stored {
		return transient("%s changed while it was being listed", l.label.Name)
	}
	return nil
}

// spend refuses a search that is over its limit, or that after a fair start is
// on course for many times that.
func (s *search) spend(cost int) error {
	const margin = 8
	s.spent += cost
	limit := s.limits.searchRows
	started := s.spent > max(limit/margin, 3*spellingCost(s.stored))
	projected := s.spent / (s.visited - s.listed + 1) * (s.stored - s.visited)
	if s.spent > limit || started && projected > margin*limit {
		return s.tooScattered()
	}
	return nil
}

func (s *search) tooScattered() error {
	return model.Refusef("%s has %d edges neither of whose ends is a vertex, which take too long to find through graphd; use --via storage",
		s.label.Name, s.stored-s.visited)
}

// narrow visits what is left of the edges whose source is in r, of which there
// are stored.
func (s *search) narrow(ctx context.Context, r idRange, stored int) error {
	if s.visitedIn(r) >= stored {
		return nil
	}
	sources, err := s.newSources(ctx, r.guesses())
	if err != nil {
		return err
	}
	if err := s.explore(ctx, sources); err != nil {
		return err
	}
	lower, upper := r.split()
	if lower == nil || s.visitedIn(r) >= stored {
		return nil
	}
	if upper == nil {
		return s.narrow(ctx, lower, stored)
	}
	below, err := s.count(ctx, lower)
	if err != nil {
		return err
	}
	// The part that lacks more goes first, so that large groups are found early.
	parts := []struct {
		idRange
		stored int
	}{{lower, below}, {upper, stored - below}}
	if below-s.visitedIn(lower) < stored-below-s.visitedIn(upper) {
		slices.Reverse(parts)
	}
	for _, part := range parts {
		if err := s.narrow(ctx, part.idRange, part.stored); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) visitedIn(r idRange) (edges int) {
	for source, degree := range s.degrees {
		if r.holds(source) {
			edges += degree
		}
	}
	return edges
}

// count has storaged count the edges whose source is in r.
func (s *search) count(ctx context.Context, r idRange) (int, error) {
	if err := s.spend(s.stored + scanOverhead); err != nil {
		return 0, err
	}
	statement := fmt.Sprintf("%s WHERE %s WITH 1 AS one LIMIT %d RETURN count(one)", s.matchEdges(target.Out), r.condition("e.`_src`"), s.stored)
	found, err := s.profile(ctx, statement, nil)
	return found.scanned, err
}

// newSources returns those of the guesses that have edges and were not reached before.
func (s *search) newSources(ctx context.Context, guesses []model.ID) (sources []model.ID, err error) {
	err = s.edgesAt(ctx, s.keysOnly, without(guesses, s.hasReached), target.Out, func(key model.Key, _ model.Row) error {
		sources = s.reach(sources, key.Src)
		return nil
	})
	return sources, err
}

// explore spreads from ids, and then from the siblings of what it has reached:
// keys mostly come in families, such as numbers or codes.
func (s *search) explore(ctx context.Context, ids []model.ID) error {
	// Guessing may cost as much as the spelling of one id, which is what it can save.
	mostTried := min(spellingCost(s.stored)/siblingsCost, maxTried)
	for len(ids) > 0 {
		reached, err := s.spread(ctx, ids)
		if err != nil || s.visited >= s.stored {
			return err
		}
		var siblings []model.ID
		for _, id := range reached[:min(len(reached), mostTried)] {
			siblings = append(siblings, identity.Siblings(s.ids, id)...)
		}
		slices.SortFunc(siblings, slices.Compare)
		if ids, err = s.newSources(ctx, slices.CompactFunc(siblings, slices.Equal)); err != nil {
			return err
		}
	}
	return nil
}

// spread visits every edge that is connected with one of ids. It returns them
// with the ids that it has reached from them.
func (s *search) spread(ctx context.Context, ids []model.ID) ([]model.ID, error) {
	for done := 0; done < len(ids) && s.visited < s.stored; {
		if err := s.spend(hopCost); err != nil {
			return nil, err
		}
		front := ids[done:]
		done = len(ids)
		if err := s.readFrom(ctx, without(front, func(id model.ID) bool { return s.degrees[string(id)] > 0 })); err != nil {
			return nil, err
		}
		for _, side := range []target.Side{target.Out, target.In} {
			err := s.edgesAt(ctx, s.keysOnly, front, side, func(key model.Key, _ model.Row) error {
				ids = s.reach(s.reach(ids, key.Src), key.Dst)
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return ids, nil
}

func (s *search) hasReached(id model.ID) bool {
	_, ok := s.reached[string(id)]
	return ok
}

// reach appends id to ids unless it has been reached before.
func (s *search) reach(ids []model.ID, id model.ID) []model.ID {
	if s.hasReached(id) {
		return ids
	}
	s.reached[string(id)] = struct{}{}
	return append(ids, append(model.ID{}, id...))
}
