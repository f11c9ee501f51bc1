package nebula

import (
	"context"
	"fmt"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// Arrivals implements target.HalfLister. It takes one request to find the
// destinations, so it is not whole for a label with more edges than a slice.
func (t *Target) Arrivals(ctx context.Context, label *model.Label, visit target.Visit) (whole bool, err error) {
	l, err := t.list(ctx, label, visit)
	if err != nil {
		return false, err
	}
	if slices, err := l.planSlices(ctx); err != nil || len(slices) > 1 {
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
