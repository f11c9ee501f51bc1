package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/reconcile"
)

// The guards let anything pass that is below both a count and a share.
const (
	guardCount    = 100
	rejectPercent = 5
	deletePercent = 20
)

// checkGuards returns why the run may write nothing but revocations, or nil.
func (r *run) checkGuards() error {
	stops := r.guardFields()
	if r.outcome.Collision != "" {
		stops = append(stops, r.outcome.Collision+andMore(r.outcome.Collisions-1))
	}
	if r.writes || !r.verifies {
		stops = append(stops, r.guardRejects()...)
		for i, l := range r.program.Labels {
			stops = append(stops, r.guardDeletes(l, &r.outcome.Labels[i]), r.guardAdoption(l, &r.outcome.Labels[i]), r.guardRekey(l), r.guardAccess(l))
		}
	}
	stops = slices.Compact(slices.DeleteFunc(stops, func(stop string) bool { return stop == "" }))

	// What else trips when the run has not seen everything follows from that.
	err := r.shortfall()
	if err == nil {
		r.report.Guards = stops
		for _, stop := range stops {
			err = errors.Join(err, model.Refusef("%s", stop))
		}
	}
	if err != nil {
		for i := range r.outcome.Labels {
			r.report.HeldDeletes += r.outcome.Labels[i].Swept
		}
	}
	return err
}

func andMore(n int64) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" (and %d more)", n)
}

// guardFields stops a job that names a field which no record has.
func (r *run) guardFields() (stops []string) {
	for _, field := range r.unseen {
		tally := &r.outcome.Labels[field.Label.Index]
		lost := tally.Blanked
		if field.Column < 0 {
			lost = tally.Deleted
		}
		switch {
		case r.marks.own.Run == "" && r.Remember == Ledger:
			stops = append(stops, field.Err.Error())
		case lost > guardCount:
			stops = append(stops, fmt.Sprintf("%v (going on would blank %d stored values)", field.Err, lost))
		}
	}
	return stops
}

func (r *run) guardRejects() (stops []string) {
	var all int64
	for i, total := range r.totals {
		source := r.program.Sources[i]
		if total.Rejected <= source.AcceptRejects {
			continue
		}
		all += total.Rejected
		tooMany := total.Rejected > guardCount && 100*total.Rejected > rejectPercent*total.Read || total.Lost == total.Read
		if r.MaxRejects != nil {
			tooMany = all > *r.MaxRejects
		}
		if tooMany {
			stops = append(stops, fmt.Sprintf("%d of the %d records of %s are rejects, the first at %s:%d: %s; to load the rest anyway, pass --max-rejects %d or set accept_rejects",
				total.Rejected, total.Read, source.Name, total.First.Source, total.First.Line, total.First.Reason, r.rejected()))
		}
	}
	return stops
}

func (r *run) rejected() (n int64) {
	for _, total := range r.totals {
		n += total.Rejected
	}
	return n
}

func (r *run) guardDeletes(l *mapping.Label, tally *reconcile.Tally) string {
	if r.standing[l.Index].Hold == reconcile.HoldAll && tally.Held > 0 {
		for _, rule := range r.program.Rules {
			if silence := r.silence(rule); silence != "" && (rule.Mirror != mapping.NoMirror || r.marks.rekeyed[l.Name]) {
				return "the mirror deletes nothing, because " + silence
			}
		}
	}
	var why string
	switch swept := tally.Swept; {
	case swept == 0 || r.AllowDeletes || r.marks.rekeyed[l.Name]:
		return ""
	case r.firstRun(l):
		why = "on the job's first run"
	case r.firstSweep(l):
		why = "on the job's first run as a mirror, and others have written rows there"
	case 2*swept > tally.Existing:
		why = "which is more than half"
	case swept > guardCount && 100*swept > deletePercent*tally.Existing:
		why = fmt.Sprintf("which is more than %d%%", deletePercent)
	default:
		return ""
	}
	return fmt.Sprintf("the mirror would delete %d of the %d rows of %s, %s: if the source is complete, pass --allow-deletes", tally.Swept, tally.Existing, l.Name, why)
}

// guardRekey stops a --rekey that would delete the old rows of records which only
// the merge has found to be rejects, as when the new key is not unique.
func (r *run) guardRekey(l *mapping.Label) string {
	if !r.marks.rekeyed[l.Name] || r.MaxRejects != nil || r.standing[l.Index].Hold != reconcile.NoHold || r.outcome.Labels[l.Index].Swept == 0 {
		return ""
	}
	for _, rule := range l.Rules {
		if total := &r.totals[rule.Source]; r.outcome.Labels[l.Index].Rejected > 0 && total.Lost > r.program.Sources[rule.Source].AcceptRejects {
			return fmt.Sprintf("--rekey would delete the old rows of %s whose records are rejects, the first at %s:%d: %s; to do so anyway, pass --max-rejects %d",
				l.Name, total.First.Source, total.First.Line, total.First.Reason, r.rejected())
		}
	}
	return ""
}

// guardAdoption stops a first run whose ids are probably not made as the stored
// ones were.
func (r *run) guardAdoption(l *mapping.Label, tally *reconcile.Tally) string {
	if !hasRecords(l) || r.Adopt || r.Job.Adopt || r.Remember != Ledger || !r.firstRun(l) || r.standing[l.Index].Empty || tally.Named == 0 || tally.Matched > 0 {
		return ""
	}
	return fmt.Sprintf("tag %s has rows, and none of them has an id that this job makes (%d tried), so loading may double it: "+
		"check `vid`, `namespace` and `key` (`idemgraph key` prints an id), or pass --adopt to add to the tag as it is", l.Name, tally.Named)
}
