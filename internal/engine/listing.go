package engine

import (
	"context"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/target"
)

// watchedGraph reports the progress of each listing, which can take longer than
// the rest of a run.
type watchedGraph struct {
	target.Target
	run *run
}

func (g watchedGraph) Scan(ctx context.Context, label *model.Label, visit target.Visit) error {
	var rows int64
	g.run.progress(report.Listing, 0, 0)
	defer g.run.progress(report.Comparing, 0, 0)
	return g.Target.Scan(ctx, label, func(key model.Key, row model.Row) error {
		if rows++; rows%target.ReadKeys == 0 {
			g.run.progress(report.Listing, rows, 0)
		}
		return visit(key, row)
	})
}
