package nebula

import (
	"context"
	"fmt"
	"slices"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// maxSlices ends the halving of a slice that is one vertex's edges.
const maxSlices = 1 << 10

// slice is the edges whose source has a hash with the given low bits. The zero
// slice is all of them.
type slice struct{ mask, bits int }

func halves(wholes ...slice) []slice {
	var parts []slice
	for _, s := range wholes {
		mask := s.mask<<1 | 1
		parts = append(parts, slice{mask, s.bits}, slice{mask, s.bits + s.mask + 1})
	}
	return parts
}

func (l *listing) edges(ctx context.Context) error {
	pending, err := l.planSlices(ctx)
	if err != nil {
		return err
	}
	stored, dropped := 0, false
	for len(pending) > 0 {
		next := pending[0]
		found, tooMany, err := l.readSlice(ctx, next)
		if err != nil {
			return err
		}
		if pending = pending[1:]; tooMany {
			pending = append(halves(next), pending...)
		}
		if stored += found.scanned; stored > l.limits.edges || next.mask >= maxSlices {
			return l.tooLarge(l.limits.edges)
		}
		dropped = dropped || found.kept < found.scanned
		if !l.searchable(stored) {
			clear(l.degrees) // No source is in two slices, so only a search needs them.
		}
	}
	if dropped && l.visited < stored {
		return l.search(ctx, stored)
	}
	return nil
}

// matchEdges spells the pattern that scans one side of the label's edges.
func (l *listing) matchEdges(side target.Side) string {
	form := "MATCH ()-[e:%[1]s|%[1]s]->()"
	if side == target.In {
		form = "MATCH ()<-[e:%[1]s|%[1]s]-()"
	}
	return fmt.Sprintf(form, QuoteName(l.label.Name))
}

// planSlices cuts the label into as few slices as a sample suggests: for each,
// storaged reads all of it.
func (l *listing) planSlices(ctx context.Context) ([]slice, error) {
	sample := fmt.Sprintf("%s WHERE bit_and(hash(toString(e.`_src`)+toString(e.`_dst`)+toString(e.`_rank`)),%d)==0",
		l.matchEdges(target.Out), l.limits.sample-1)
	sampled, err := l.measure(ctx, sample, l.limits.edges/l.limits.sample, l.limits.edges)
	plan := []slice{{}}
	for len(plan)*l.limits.sliceEdges < sampled*l.limits.sample {
		plan = halves(plan...)
	}
	return plan, err
}

// readSlice visits the edges of a slice, or none of them if they are too many.
func (l *listing) readSlice(ctx context.Context, s slice) (found profile, tooMany bool, err error) {
	ceiling := 2 * l.limits.sliceEdges
	sources, found, err := l.findSources(ctx, s, target.Out, ceiling)
	if err != nil || found.scanned >= ceiling {
		return profile{}, err == nil, err
	}
	if err := l.readFrom(ctx, sources); err != nil || found.kept == found.scanned {
		return found, false, err
	}
	// Some edges end in no vertex. Their incoming sides lead back to their sources.
	if sources, _, err = l.findSources(ctx, s, target.In, ceiling); err != nil {
		return found, false, err
	}
	return found, false, l.readFrom(ctx, sources)
}

// findSources returns the sources, less those visited, of at most limit
// edges of a slice as stored on one side.
func (l *listing) findSources(ctx context.Context, s slice, side target.Side, limit int) ([]model.ID, profile, error) {
	match := l.matchEdges(side)
	if s.mask != 0 {
		source := "_src"
		if side == target.In {
			source = "_dst"
		}
		match += fmt.Sprintf(" WHERE bit_and(hash(toString(e.`%s`)),%d)==%d", source, s.mask, s.bits)
	}
	var sources []model.ID
	statement := fmt.Sprintf("%s WITH src(e) AS source LIMIT %d RETURN DISTINCT source", match, limit)
	found, err := l.profile(ctx, statement, func(row []model.Value) error {
		id := storedID(nil, l.ids, row[0])
		if _, seen := l.degrees[string(id)]; !seen {
			sources = append(sources, id)
		}
		return nil
	})
	return sources, found, err
}

// readFrom visits the edges of sources, none of which has been visited.
func (l *listing) readFrom(ctx context.Context, sources []model.ID) error {
	return l.edgesAt(ctx, l.label, sources, target.Out, func(key model.Key, row model.Row) error {
		l.visited++
		l.degrees[string(key.Src)]++
		return l.visit(key, row)
	})
}

// Arrivals implements target.HalfLister. It takes one request to find the
// destinations, so it is not whole for a label with more edges than a slice.
func (t *Target) Arrivals(ctx context.Context, label *model.Label, visit target.Visit) (whole bool, err error) {
	l, err := t.list(ctx, label, visit)
	if err != nil {
		return false, err
	}
	if plan, err := l.planSlices(ctx); err != nil || len(plan) > 1 {
		return false, err
	}
	ceiling := 2 * l.limits.sliceEdges
	var destinations []model.ID
	statement := fmt.Sprintf("%s WITH dst(e) AS destination LIMIT %d RETURN DISTINCT destination", l.matchEdges(target.In), ceiling)
	found, err := l.profile(ctx, statement, func(row []model.Value) error {
		destinations = append(destinations, storedID(nil, l.ids, row[0]))
		return nil
	})
	if err != nil {
		return false, err
	}
	return found.scanned < ceiling && found.kept == found.scanned, l.edgesAt(ctx, label, destinations, target.In, visit)
}

// edgesAt is Edges for any number of vertices.
func (l *listing) edgesAt(ctx context.Context, label *model.Label, ids []model.ID, side target.Side, visit target.Visit) error {
	for some := range slices.Chunk(ids, target.ReadKeys) {
		if err := l.Edges(ctx, label, some, side, visit); err != nil {
			return err
		}
	}
	return nil
}
