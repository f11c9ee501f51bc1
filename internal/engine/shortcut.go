package engine

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/reconcile"
	"github.com/idemgraph/idemgraph/internal/report"
)

// skipIfIdentical reports the last run's result, without parsing, if the sources,
// the job, the schema and the program are all as they were then.
func (r *run) skipIfIdentical(ctx context.Context) (bool, error) {
	last := r.ledger.Last
	if last == nil || r.marks.broken || len(r.marks.rekeyed) > 0 {
		return false, nil
	}
	digests := make([]string, len(r.Sources))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelProbes)
	for i, source := range r.Sources {
		group.Go(func() (err error) {
			digests[i], err = source.Digest(groupCtx)
			return err
		})
	}
	// Whatever is wrong with a source, reading it will say.
	if group.Wait() != nil || r.digestInputs(digests) != last.Inputs {
		return false, context.Cause(ctx)
	}
	*r.report = last.Report
	r.report.Skipped = true
	return true, nil
}

// digestInputs is empty if some source cannot name its content.
func (r *run) digestInputs(sources []string) string {
	if slices.Contains(sources, "") || programIdentity() == "" {
		return ""
	}
	return fmt.Sprintf("%x", xxh3.HashString128(fmt.Sprintf("%q %s %s", sources, r.program.Digest, programIdentity())).Bytes())
}

// programIdentity changes whenever the running program is replaced.
var programIdentity = sync.OnceValue(func() string {
	path, err := os.Executable()
	if err != nil {
		return ""
	}
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
})

// lastRun returns what the same inputs will report, or nil if they may yet change
// something.
func (r *run) lastRun() *ledger.LastRun {
	digests := make([]string, len(r.inputs))
	for i := range r.inputs {
		digests[i] = r.inputs[i].Digest
	}
	inputs := r.digestInputs(digests)
	unfinished := slices.ContainsFunc(r.outcome.Labels, func(t reconcile.Tally) bool { return t.Retry || t.Held > 0 })
	if inputs == "" || unfinished || r.ledger.Until != 0 || r.rejected() > 0 || r.verifies {
		return nil
	}

	settled := func(e report.Elements) report.Elements {
		return report.Elements{Unchanged: e.Created + e.Updated + e.Unchanged}
	}
	r.reportRecords()
	now := r.report
	again := report.Report{
		Job: now.Job, Records: now.Records, Elements: settled(now.Elements), Sources: now.Sources,
		Ignored: now.Ignored, Conflicts: now.Conflicts, Dangling: now.Dangling, Labels: map[string]*report.Label{},
	}
	for name, label := range now.Labels {
		same := *label
		same.Elements = settled(label.Elements)
		again.Labels[name] = &same
	}
	return &ledger.LastRun{Inputs: inputs, Report: again}
}
