package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/reconcile"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/target"
)

// indexExamples is how many index faults of a label the report shows.
const indexExamples = 3

// reportDifferences reads the plan as a list of what is wrong with the graph.
func (r *run) reportDifferences(ctx context.Context) error {
	d := new(report.Differences)
	r.report.Differences = d
	if r.Counts {
		return r.compareCounts(ctx, d)
	}
	d.Missing, d.Different, d.Extra = r.report.Created, r.report.Updated, r.report.Deleted
	for i := range r.outcome.Labels {
		d.HalfEdges += r.outcome.Labels[i].Halves
	}
	if r.Repair {
		d.Repaired = d.Left()
	}
	for i := range r.outcome.Labels {
		// A reject may be the row that it holds back, but a silent source has none.
		if r.standing[i].Hold == reconcile.HoldAll {
			d.Extra += r.outcome.Labels[i].Held
		}
	}
	checker, ok := r.Target.(target.IndexChecker)
	for _, l := range r.program.Labels {
		if ok && l.Written && l.Exists {
			if err := r.checkIndexes(ctx, checker, l, d); err != nil {
				return fmt.Errorf("check the indexes of %s: %w", l.Name, err)
			}
		}
	}
	return nil
}

func (r *run) checkIndexes(ctx context.Context, checker target.IndexChecker, l *mapping.Label, d *report.Differences) error {
	stored := l.Label
	stored.Columns = l.Columns[:l.StoredColumns]
	var faults, mended int64
	var examples []report.Example
	_, err := r.retry.Do(ctx, func() error {
		faults, mended, examples = 0, 0, nil
		return checker.CheckIndexes(ctx, &stored, r.Repair, func(fault target.IndexFault) {
			if faults++; fault.Mended {
				mended++
			}
			if faults <= indexExamples {
				examples = append(examples, report.Example{Kind: "index", Label: l.Name, Key: r.program.Space.FormatKey(fault.Key), Detail: fault.Index + ": " + fault.Problem})
			}
		})
	})
	if errors.Is(err, target.ErrUncheckable) {
		r.warn(l.Name + ": " + err.Error())
		return nil
	}
	d.Indexes, d.Repaired = d.Indexes+faults, d.Repaired+mended
	r.report.Examples = append(r.report.Examples, examples...)
	return err
}

// compareCounts holds the target's own counts against the sources' distinct
// keys, which a merge with an empty graph has counted as created.
func (r *run) compareCounts(ctx context.Context, d *report.Differences) error {
	var labels []*model.Label
	for _, l := range r.program.Labels {
		if l.Written && l.Exists {
			labels = append(labels, &model.Label{Name: l.Name, Edge: l.Edge})
		}
	}
	counts, err := r.count(ctx, labels)
	if err != nil {
		return err
	}
	r.report.Examples, r.report.SlowRows = nil, 0
	r.report.Elements = report.Elements{Unchanged: r.report.Created + r.report.Unchanged}
	for _, l := range r.program.Labels {
		if !l.Written {
			continue
		}
		figures, stored := r.report.Labels[l.Name], counts[l.Name]
		keys := figures.Created + figures.Unchanged
		figures.Elements, figures.Stored = report.Elements{Unchanged: keys}, &stored
		if stored == keys || stored > keys && (r.shared(l) || len(l.Rules) == 0) {
			continue
		}
		d.Counts++
		r.report.Examples = append(r.report.Examples, report.Example{
			Kind: "count", Label: l.Name,
			Detail: fmt.Sprintf("the graph has %d rows, and the sources %d distinct keys: %s", stored, keys, likelyCause(l.Edge, stored > keys)),
		})
	}
	return nil
}

func likelyCause(edge, tooMany bool) string {
	switch {
	case edge && tooMany:
		return "too many edges usually means unstable ranks, or edges that left the source and no mirror deleted"
	case edge:
		return "too few edges usually means lost writes, or parallel edges that share a rank"
	case tooMany:
		return "too many vertices usually means unstable keys, another writer, or records that left the source and no mirror deleted"
	default:
		return "too few vertices usually means a collision or lost writes"
	}
}

func (r *run) count(ctx context.Context, labels []*model.Label) (counts map[string]int64, err error) {
	_, err = r.retry.Do(ctx, func() (err error) {
		if counter, ok := r.Target.(target.Counter); ok && len(labels) > 0 {
			counts, err = counter.Count(ctx, labels)
			return err
		}
		counts = map[string]int64{}
		for i := 0; i < len(labels) && err == nil; i++ {
			err = r.Target.Scan(ctx, labels[i], func(model.Key, model.Row) error {
				counts[labels[i].Name]++
				return nil
			})
		}
		return err
	})
	return counts, err
}
