package engine

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/report"
)

// rejectExamples is how many rejects the report itself shows.
const rejectExamples = 5

func (r *run) reportOutcome() {
	total := r.report
	for i, l := range r.program.Labels {
		if !l.Written {
			continue
		}
		t := &r.outcome.Labels[i]
		total.Labels[l.Name] = &t.Label
		total.Elements.Add(t.Elements)
		total.Revoked += t.Revoked
		total.HeldDeletes += t.Held
		total.Ignored += t.Ignored
		total.Conflicts += t.Conflicts
		total.Dangling += t.Dangling
		total.SlowRows += t.Slow
	}
	total.Examples = r.outcome.Examples
}

// reportOnlyRevocations takes out of the report what a guard has stopped.
func (r *run) reportOnlyRevocations() {
	r.report.Elements, r.report.SlowRows = report.Elements{}, 0
	for i, l := range r.program.Labels {
		t := &r.outcome.Labels[i]
		if t.Elements = (report.Elements{Unchanged: t.Unchanged}); l.Edge {
			t.Deleted = t.Revoked
		} else {
			t.Updated = t.Revoked
		}
		r.report.Elements.Add(t.Elements)
	}
	r.report.Examples = slices.DeleteFunc(r.report.Examples, func(e report.Example) bool { return e.Kind != "revoke" })
}

// reportRefused takes out of the report a write that the target refused.
func (r *run) reportRefused(l *mapping.Label, isNew bool) {
	undone := report.Elements{Updated: -1}
	if isNew {
		undone = report.Elements{Created: -1}
	}
	r.report.Elements.Add(undone)
	r.report.Labels[l.Name].Add(undone)
	r.report.Labels[l.Name].Rejected++
}

func (r *run) reportRecords() {
	r.report.Records, r.report.Sources, r.report.UnacceptedRejects = report.Records{}, nil, 0
	for i, total := range r.totals {
		source := r.program.Sources[i]
		r.report.Records.Add(total.Records)
		r.report.Sources = append(r.report.Sources, report.Source{Name: source.Name, Records: total.Records})
		if total.Rejected > source.AcceptRejects {
			r.report.UnacceptedRejects += total.Rejected
		}
	}
}

// finishReport counts the records, and hands out the rejects.
func (r *run) finishReport() (err error) {
	file := rejectsFile{path: r.RejectsFile}
	if file.path == "" && r.writes && r.stateDir() != "" {
		file.path, file.movable = filepath.Join(r.stateDir(), "rejects.jsonl"), true
	}
	shown := 0
	r.totals, err = r.book.Totals(func(reject report.Reject) error {
		if shown++; shown <= rejectExamples {
			r.report.Examples = append(r.report.Examples, report.Example{Kind: "reject", Place: fmt.Sprintf("%s:%d", reject.Source, reject.Line), Detail: reject.Reason})
		}
		if r.OnReject != nil {
			r.OnReject(reject)
		}
		return file.add(reject)
	})
	r.reportRecords()
	if err = errors.Join(err, file.close()); err != nil {
		return fmt.Errorf("write the rejects: %w", err)
	}
	if shown > 0 {
		r.report.RejectsFile = file.path
	}
	return nil
}
