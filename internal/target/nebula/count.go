package nebula

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
)

// Count implements target.Counter. It counts rows whose TTL has run out too,
// until compaction removes them, and edges by their outgoing side.
func (t *Target) Count(ctx context.Context, labels []*model.Label) (map[string]int64, error) {
	_, offline, err := t.StorageHosts(ctx)
	if err != nil {
		return nil, err
	}
	if len(offline) > 0 {
		return nil, fmt.Errorf("counts would be incomplete while storaged at %s is offline; start it and try again", strings.Join(offline, ", "))
	}
	if err := t.RunJob(ctx, "STATS"); err != nil {
		return nil, err
	}
	// metad calls the job finished before it has saved the figures.
	rows, err := t.awaitQuery(ctx, "SHOW STATS")
	if err != nil {
		return nil, err
	}
	const kind, name, count = 0, 1, 2
	counts := make(map[string]int64, len(labels))
	for _, label := range labels {
		i := slices.IndexFunc(rows, func(row []model.Value) bool {
			return strings.EqualFold(string(row[kind].Text), keyword(label.Edge)) && string(row[name].Text) == label.Name
		})
		if i < 0 {
			return nil, transient("SHOW STATS does not list %s yet", label.Name)
		}
		counts[label.Name] = rows[i][count].Int
	}
	return counts, nil
}
