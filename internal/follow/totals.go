package follow

import (
	"slices"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/report"
)

// totals adds up the reports of a run's batches.
type totals struct{ report.Report }

// awaiting takes a dangling message out of the count until its fate is known.
var awaiting = report.Records{Read: -1, Rejected: -1}

func newTotals(j *job.Job) *totals {
	t := &totals{report.Report{Job: j.Name, Labels: map[string]*report.Label{}}}
	for i := range j.Sources {
		t.Sources = append(t.Sources, report.Source{Name: j.Sources[i].Name()})
	}
	return t
}

func (t *totals) count(source int, records report.Records) {
	t.Records.Add(records)
	t.Sources[source].Add(records)
}

func (t *totals) add(batch *report.Report) {
	t.addWrites(batch)
	t.Unchanged += batch.Unchanged
	t.Ignored += batch.Ignored
	t.Conflicts += batch.Conflicts
	t.Dangling += batch.Dangling
	t.HeldDeletes += batch.HeldDeletes
	t.Guards = batch.Guards
	for name, figures := range batch.Labels {
		label := t.Labels[name]
		label.Read += figures.Read
		label.Rejected += figures.Rejected
		label.Duplicates += figures.Duplicates
		label.Unchanged += figures.Unchanged
	}
}

// addFresh adds a batch of new messages, of which so many wait for a vertex. Their
// edges are no rejects yet, but the engine has counted them among its labels'.
func (t *totals) addFresh(batch *report.Report, waiting int64) {
	if waiting > 0 {
		for _, label := range batch.Labels {
			final := min(label.Rejected, batch.Rejected-waiting)
			batch.Dangling, label.Rejected = max(0, batch.Dangling-(label.Rejected-final)), final
		}
	}
	t.add(batch)
}

// addWrites is all that a batch of waiting messages adds.
func (t *totals) addWrites(batch *report.Report) {
	for i, source := range batch.Sources {
		t.count(i, source.Records)
	}
	t.Revoked += batch.Revoked
	t.Sent += batch.Sent
	t.SlowRows += batch.SlowRows
	for name, figures := range batch.Labels {
		if t.Labels[name] == nil {
			t.Labels[name] = &report.Label{Edge: figures.Edge}
		}
		written := figures.Elements
		written.Unchanged = 0
		t.Labels[name].Add(written)
		t.Elements.Add(written)
	}
	for _, warning := range batch.Warnings {
		if !slices.Contains(t.Warnings, warning) {
			t.Warnings = append(t.Warnings, warning)
		}
	}
}

// accept applies each source's accept_rejects to the whole run.
func (t *totals) accept(j *job.Job) {
	for i, source := range t.Sources {
		if source.Rejected > j.Sources[i].AcceptRejects {
			t.UnacceptedRejects += source.Rejected
		}
	}
}
