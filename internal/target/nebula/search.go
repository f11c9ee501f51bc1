package nebula

import (
	"context"
	"fmt"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// No statement lists an edge neither of whose ends is a vertex, yet two things
// give it away. GO leads from any id to all that is connected with it. And
// PROFILE counts the edges whose source lies in a range, so halving a range that
// holds more edges than were visited spells out a source, a bit for each scan.

const (
	// scansPerID is about what it takes to spell out a hashed id.
	scansPerID = 64
	// scanOverhead is the cost of a scan that finds nothing, in rows.
	scanOverhead = 4000
)

// search is the part of a listing that finds the edges that MATCH drops.
type search struct {
	*listing
	// keysOnly is the label without its columns.
	keysOnly *model.Label
	// stored is how many edges the label has.
	stored    int
	scansLeft int
	// reached holds the ids whose neighbours have been looked at.
	reached map[string]struct{}
}

func (l *listing) affordableScans(stored int) int {
	return l.listing.searchRows / (stored + scanOverhead)
}

func (l *listing) searchable(stored int) bool { return l.affordableScans(stored) >= scansPerID }

// search visits the rest of the label's stored edges.
func (l *listing) search(ctx context.Context, stored int) error {
	s := &search{
		listing: l, keysOnly: &model.Label{Name: l.label.Name, Edge: true},
		stored: stored, scansLeft: l.affordableScans(stored), reached: map[string]struct{}{},
	}
	if !l.searchable(stored) {
		return s.tooScattered()
	}
	known := make([]model.ID, 0, len(l.degrees))
	for id := range l.degrees {
		known = append(known, model.ID(id))
	}
	if err := s.spread(ctx, known); err != nil {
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
	if err := s.guess(ctx, r.guesses()); err != nil {
		return err
	}
	lower, upper := r.split()
	if lower == nil || s.visitedIn(r) >= stored {
		return nil
	}
	below := stored
	if upper != nil {
		var err error
		if below, err = s.count(ctx, lower); err != nil {
			return err
		}
	}
	if err := s.narrow(ctx, lower, below); err != nil || upper == nil {
		return err
	}
	return s.narrow(ctx, upper, stored-below)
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
	if s.scansLeft--; s.scansLeft < 0 {
		return 0, s.tooScattered()
	}
	statement := fmt.Sprintf("%s WHERE %s WITH 1 AS one LIMIT %d RETURN count(one)", s.matchEdges(target.Out), r.condition("e.`_src`"), s.stored)
	found, err := s.profile(ctx, statement, nil)
	return found.scanned, err
}

// guess spreads from those of ids that prove to be sources.
func (s *search) guess(ctx context.Context, ids []model.ID) error {
	var hits []model.ID
	err := s.edgesAt(ctx, s.keysOnly, ids, target.Out, func(key model.Key, _ model.Row) error {
		hits = s.reach(hits, key.Src)
		return nil
	})
	if err != nil {
		return err
	}
	return s.spread(ctx, hits)
}

// spread visits every edge that is connected with one of ids.
func (s *search) spread(ctx context.Context, ids []model.ID) error {
	for len(ids) > 0 && s.visited < s.stored {
		var unread, next []model.ID
		for _, id := range ids {
			s.reached[string(id)] = struct{}{}
			if s.degrees[string(id)] == 0 {
				unread = append(unread, id)
			}
		}
		if err := s.readFrom(ctx, unread); err != nil {
			return err
		}
		for _, side := range []target.Side{target.Out, target.In} {
			err := s.edgesAt(ctx, s.keysOnly, ids, side, func(key model.Key, _ model.Row) error {
				next = s.reach(s.reach(next, key.Src), key.Dst)
				return nil
			})
			if err != nil {
				return err
			}
		}
		ids = next
	}
	return nil
}

// reach appends id to ids unless it has been reached before.
func (s *search) reach(ids []model.ID, id model.ID) []model.ID {
	if _, before := s.reached[string(id)]; before {
		return ids
	}
	s.reached[string(id)] = struct{}{}
	return append(ids, append(model.ID{}, id...))
}
