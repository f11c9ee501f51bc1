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

// idSet holds the sources whose edges have been visited.
type idSet map[string]struct{}

func (l *listing) edges(ctx context.Context, limit int) error {
	done := idSet{}
	if limit > 0 {
		// Nearly always the first edges that storaged meets are enough.
		sources, found, err := l.findSources(ctx, slice{}, target.Out, min(limit, l.listing.sliceEdges), done)
		if err == nil {
			err = l.readFrom(ctx, sources, done)
		}
		if err != nil || found.scanned < min(limit, l.listing.sliceEdges) && found.kept == found.scanned {
			return err
		}
	}
	pending, err := l.planSlices(ctx)
	if err != nil {
		return err
	}
	var total profile
	for len(pending) > 0 {
		next := pending[0]
		found, tooMany, err := l.readSlice(ctx, next, done)
		if err != nil {
			return err
		}
		if pending = pending[1:]; tooMany {
			pending = append(halves(next), pending...)
		}
		total.scanned, total.kept = total.scanned+found.scanned, total.kept+found.kept
		if total.scanned > l.listing.edges || next.mask >= maxSlices {
			return l.tooLarge(l.listing.edges)
		}
		if limit == 0 {
			clear(done) // No source is in two slices.
		}
	}
	if total.kept < total.scanned && l.visited < total.scanned {
		return &target.UnlistedError{Label: l.label.Name, Rows: total.scanned - l.visited,
			Cause: "graphd cannot list an edge neither of whose ends is a vertex; use --via storage"}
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
		l.matchEdges(target.Out), l.listing.sample-1)
	sampled, err := l.measure(ctx, sample, l.listing.edges/l.listing.sample, l.listing.edges)
	plan := []slice{{}}
	for len(plan)*l.listing.sliceEdges < sampled*l.listing.sample {
		plan = halves(plan...)
	}
	return plan, err
}

// readSlice visits the edges of a slice, or none of them if they are too many.
func (l *listing) readSlice(ctx context.Context, s slice, done idSet) (found profile, tooMany bool, err error) {
	ceiling := 2 * l.listing.sliceEdges
	sources, found, err := l.findSources(ctx, s, target.Out, ceiling, done)
	if err != nil || found.scanned >= ceiling {
		return profile{}, err == nil, err
	}
	if err := l.readFrom(ctx, sources, done); err != nil || found.kept == found.scanned {
		return found, false, err
	}
	// Some edges end in no vertex. Their incoming sides lead back to their sources.
	if sources, _, err = l.findSources(ctx, s, target.In, ceiling, done); err != nil {
		return found, false, err
	}
	return found, false, l.readFrom(ctx, sources, done)
}

// findSources returns the sources, less those that are done, of at most limit
// edges of a slice as stored on one side.
func (l *listing) findSources(ctx context.Context, s slice, side target.Side, limit int, done idSet) ([]model.ID, profile, error) {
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
		if _, seen := done[string(id)]; !seen {
			sources = append(sources, id)
		}
		return nil
	})
	return sources, found, err
}

func (l *listing) readFrom(ctx context.Context, sources []model.ID, done idSet) error {
	for _, id := range sources {
		done[string(id)] = struct{}{}
	}
	for ids := range slices.Chunk(sources, target.ReadKeys) {
		if err := l.Edges(ctx, l.label, ids, target.Out, l.visit); err != nil {
			return err
		}
	}
	return nil
}
