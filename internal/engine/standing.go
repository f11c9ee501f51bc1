package engine

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/marker"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/reconcile"
)

// probeFacts is the size from which a run with no ledger gains by asking whether
// a label is empty, which can take a scan.
const probeFacts = 20_000

// stand works out what is known of each label, and what may be done to it.
func (r *run) stand(ctx context.Context, merge *reconcile.Run) error {
	r.standing = make([]reconcile.Standing, len(r.program.Labels))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelProbes)
	for i, l := range r.program.Labels {
		s := &r.standing[i]
		s.Tombstones = r.mayHaveTombstones(l)
		if !l.Written {
			continue
		}
		s.Sweep, s.Hold, s.FirstSweep = r.sweeps(l), r.hold(l), r.firstSweep(l)
		s.Fresh, s.Complete = r.fresh[i], r.ledger.Labels[l.Name].Complete
		if earlier := r.marks.own.Labels[l.Name]; earlier != nil {
			s.Strays, s.Withheld = earlier.Strays, earlier.Withheld
		}
		s.Halves = r.halfCheck(l, s.Complete)
		for _, field := range r.unseen {
			if field.Label == l && field.Column >= 0 {
				s.Watch = append(s.Watch, field.Column)
			}
		}
		switch {
		case r.Counts:
			// Counting wants every key, not those that differ.
			*s = reconcile.Standing{Empty: true, Tombstones: s.Tombstones}
		case !l.Exists:
			s.Empty = true
		case r.fresh[i] && (r.Remember == Ledger || r.Remember == MarkerOnly && (r.firstRun(l) || merge.Facts(i) > probeFacts)):
			group.Go(func() (err error) {
				s.Empty, err = r.graph.Empty(ctx, &model.Label{Name: l.Name, Edge: l.Edge})
				return err
			})
		}
	}
	return group.Wait()
}

// sweeps reports whether rows that no record accounts for are to be deleted.
func (r *run) sweeps(l *mapping.Label) bool {
	owned := len(l.Rules) > 0 && !slices.ContainsFunc(l.Rules, (*mapping.Rule).Top)
	if !owned {
		return r.marks.claims[l.Name] != nil && r.marks.claims[l.Name].Mirror || r.marks.rekeyed[l.Name]
	}
	// What records own goes with them. The rest of the label goes only if nothing
	// but mirrors writes it.
	return !r.shared(l) && !slices.ContainsFunc(l.Rules, func(rule *mapping.Rule) bool { return rule.Mirror != mapping.MirrorAll })
}

// hold returns the strongest reason that any source of the label gives not to delete.
func (r *run) hold(l *mapping.Label) (hold reconcile.Hold) {
	rules := l.Rules
	if len(rules) == 0 {
		rules = r.program.Rules
	}
	for _, rule := range rules {
		if rule.Mirror == mapping.NoMirror && !r.marks.rekeyed[l.Name] {
			continue
		}
		in := &r.inputs[rule.Source]
		switch {
		case in.err != nil || r.silence(rule) != "":
			hold = reconcile.HoldAll
		case (in.keyless.Load() > 0 || r.marks.rekeyed[l.Name]) && r.totals[rule.Source].Rejected > r.program.Sources[rule.Source].AcceptRejects:
			// Under a new recipe, no reject's key says which old row is its own.
			hold = max(hold, reconcile.HoldDeletes)
		}
	}
	return hold
}

// silence says how a source that was read to its end may still have left records
// out, with the cure, or is empty if there is no sign of that.
func (r *run) silence(rule *mapping.Rule) string {
	in, name := &r.inputs[rule.Source], r.program.Sources[rule.Source].Name
	earlier := r.marks.own.Labels[r.topLabel(rule).Name]
	switch {
	case in.EmptyFile != "":
		return in.EmptyFile + " is empty, as a failed export leaves it: export it again"
	case r.AllowDeletes:
		return ""
	case in.records.Load() == 0:
		return name + " has no records: if that is right, pass --allow-deletes"
	case earlier != nil && len(in.files) < earlier.Files:
		return name + " has fewer files with records than last time: if that is right, pass --allow-deletes"
	default:
		return ""
	}
}

// topLabel returns the label under which the files of a rule's source are counted:
// that of its first mirror mapping.
func (r *run) topLabel(rule *mapping.Rule) *mapping.Label {
	i := slices.IndexFunc(r.program.Rules, func(other *mapping.Rule) bool { return other.Source == rule.Source && other.Mirror != mapping.NoMirror })
	if i < 0 {
		return rule.Label
	}
	return r.program.Rules[i].Label
}

func (r *run) mayHaveTombstones(l *mapping.Label) bool {
	// A partition may have lost the claim that says so, while another kept the tombstone.
	return r.marks.broken || slices.ContainsFunc(append([]*marker.Job{r.marks.own}, r.marks.others...), func(job *marker.Job) bool {
		return job.Labels[l.Name] != nil && job.Labels[l.Name].Tombstones
	})
}

// halfCheck says which of a label's edges may be halves that the ledger does not
// know to be in doubt.
func (r *run) halfCheck(l *mapping.Label, complete bool) reconcile.HalfCheck {
	m := &r.marks
	suspect := m.broken || m.own.Suspect
	// An edge in doubt is made whole by being sent again, unless what is sent
	// depends on what is stored.
	dependent := slices.ContainsFunc(l.Rules, func(rule *mapping.Rule) bool {
		whole := rule.Write == mapping.Replace || rule.Write == mapping.Upsert && len(rule.Columns) == len(l.Columns)
		return !whole || len(rule.Latest)+len(rule.Merges) > 0 || rule.When != nil
	})
	switch {
	case !l.Edge || !r.traits.Halves:
		return reconcile.CheckNone
	case r.verifies || r.ledger.Labels[l.Name].Unchecked:
		return reconcile.CheckAll
	case r.Remember != Ledger:
		return reconcile.CheckNone
	case suspect && r.fresh[l.Index]:
		return reconcile.CheckAll
	case suspect && (!complete || dependent || r.ledger.Unfinished || r.ledger.Until != 0) || m.own.Run == "":
		return reconcile.CheckRead
	default:
		return reconcile.CheckNone
	}
}
