package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/idemgraph/idemgraph/internal/account"
	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/reconcile"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/write"
)

// DefaultMemory is the budget of a run with no MemoryBytes.
const DefaultMemory = 512 << 20

// Plan reports what Apply would do, and changes neither target nor state. The
// guards that would stop Apply are in the report, and are no error.
func Plan(ctx context.Context, task *Task) (*report.Report, error) {
	return execute(ctx, &run{Task: task})
}

// Apply makes the graph hold what the sources say. After any error that does not
// match model.ErrRefused, running it again continues. The report is never nil.
func Apply(ctx context.Context, task *Task) (*report.Report, error) {
	return execute(ctx, &run{Task: task, writes: true})
}

// Verify compares the graph with the sources, trusting no state. Differences are
// in the report, and are no error.
func Verify(ctx context.Context, task *Task) (*report.Report, error) {
	if task.Counts && task.Repair {
		return &report.Report{}, model.Refusef("counts cannot say what to repair: use --counts or --repair")
	}
	return execute(ctx, &run{Task: task, writes: task.Repair, verifies: true})
}

// run is one execution of a task.
type run struct {
	*Task
	writes, verifies bool

	log   *slog.Logger
	retry target.Retry
	// graph is the target with its calls retried.
	graph   target.Target
	traits  target.Traits
	schema  *model.Schema
	program *mapping.Program
	started time.Time
	report  *report.Report

	// ready is nil until the target is being prepared.
	ready <-chan readiness
	marks marks
	// ledger is empty, and is never saved, if the run keeps no state.
	ledger *ledger.Ledger
	// fresh says, for each label, that the ledger has nothing on it.
	fresh []bool

	pool   *extsort.Pool
	book   *account.Book
	inputs []input
	unseen []mapping.UnseenField
	// standing and outcome have an entry for each label.
	standing []reconcile.Standing
	outcome  *reconcile.Outcome
	totals   []account.Total
}

func execute(ctx context.Context, r *run) (*report.Report, error) {
	start := time.Now()
	r.report = &report.Report{Job: r.Job.Name, Labels: map[string]*report.Label{}}
	r.log = cmp.Or(r.Logger, slog.New(slog.DiscardHandler))
	r.retry = target.Retry{Patience: r.Patience, Logger: r.log}
	r.graph, r.started = target.WithRetry(r.Target, r.retry), r.now()
	r.pool = extsort.NewPool("", cmp.Or(r.MemoryBytes, DefaultMemory)*3/8)

	unlock, err := r.lock()
	if err == nil {
		err = errors.Join(r.proceed(ctx), unlock())
	}
	if r.ledger != nil {
		r.ledger.Close()
	}
	r.report.Seconds = time.Since(start).Seconds()
	return r.report, errors.Join(err, r.pool.Close())
}

func (r *run) proceed(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		if r.ready != nil {
			<-r.ready
		}
	}()
	if err := r.bind(ctx); err != nil {
		return err
	}
	if err := r.readMarks(ctx); err != nil {
		return err
	}
	if err := r.openLedger(ctx); err != nil {
		return err
	}
	if skipped, err := r.skipIfIdentical(ctx); skipped || err != nil {
		return err
	}
	r.verifyLedger()

	r.book = account.NewBook(r.pool, len(r.Sources))
	defer r.book.Close()
	merge := reconcile.New(reconcile.Config{
		Program: r.program, Target: watchedGraph{r.graph, r}, Traits: r.traits, Pool: r.pool, Book: r.book, Arrivals: r.arrivals(),
		Progress: func(done, total int64) { r.progress(report.Comparing, done, total) },
	})
	if err := r.read(ctx, merge); err != nil {
		return err
	}
	plan, delta, err := r.compare(ctx, merge)
	if err != nil {
		return err
	}
	return errors.Join(r.act(ctx, plan, delta), r.finishReport())
}

// bind compiles the job against the target's schema.
func (r *run) bind(ctx context.Context) (err error) {
	if r.schema, err = r.graph.Describe(ctx); err != nil {
		return err
	}
	if r.program, err = mapping.Compile(r.Job, r.schema); err != nil {
		return err
	}
	if len(r.program.Labels) >= write.MaxLabels {
		return model.Refusef("the job has %d tags and edge types, and the limit is %d: split it", len(r.program.Labels), write.MaxLabels-1)
	}
	r.traits = r.Target.Traits(r.program.Space)
	r.traits.Workers, r.traits.BatchRows = cmp.Or(r.Workers, r.traits.Workers), cmp.Or(r.BatchRows, r.traits.BatchRows)
	return nil
}

func (r *run) arrivals() func(context.Context, *model.Label, target.Visit) (bool, error) {
	lister, ok := r.Target.(target.HalfLister)
	if !ok {
		return nil
	}
	return func(ctx context.Context, label *model.Label, visit target.Visit) (whole bool, err error) {
		_, err = r.retry.Do(ctx, func() (err error) {
			whole, err = lister.Arrivals(ctx, label, visit)
			return err
		})
		return whole, err
	}
}

// compare reconciles what was read with what the graph has.
func (r *run) compare(ctx context.Context, merge *reconcile.Run) (plan *write.Plan, delta *ledger.Delta, err error) {
	if r.totals, err = r.book.Totals(nil); err != nil {
		return nil, nil, err
	}
	r.progress(report.Comparing, 0, 0)
	if err := r.stand(ctx, merge); err != nil {
		return nil, nil, err
	}
	if r.writes && r.keepsState() {
		delta = r.ledger.NewDelta()
	}
	// With no state to say what a killed run had in flight, an edge that looks right
	// from its source may be a half.
	resends := r.Remember == MarkerOnly && r.traits.Halves
	plan, r.outcome, err = merge.Finish(ctx, reconcile.Terms{
		Labels: r.standing, Ledger: r.ledger, Delta: delta, Markers: r.marks.store, Now: r.started,
		Blind: !r.verifies && (r.Remember == Nothing || resends), Resend: !r.verifies && (r.Full || resends),
		Verify:    r.verifies,
		Unsettled: r.marks.until >= r.started.Unix() || r.Remember != Ledger,
		Lingering: r.ledger.Until != 0 || r.ledger.Unfinished,
	})
	if err == nil {
		r.totals, err = r.book.Totals(nil)
	}
	return plan, delta, err
}

// act does with the plan what the command is for.
func (r *run) act(ctx context.Context, plan *write.Plan, delta *ledger.Delta) error {
	r.reportOutcome()
	stop := r.checkGuards()
	switch {
	case stop != nil && r.writes:
		return r.revokeOnly(ctx, plan, stop)
	case stop != nil && (r.verifies || r.shortfall() != nil):
		return stop
	case r.writes:
		if err := r.commit(ctx, plan, delta); err != nil {
			return err
		}
	}
	if r.verifies {
		return r.reportDifferences(ctx)
	}
	return nil
}

// shortfall returns why the run has not seen all of its sources, or of the graph.
func (r *run) shortfall() error { return cmp.Or(r.sourceError(), r.outcome.Unlisted) }

func (r *run) now() time.Time {
	if r.Now != nil {
		return r.Now()
	}
	return time.Now()
}

func (r *run) progress(stage report.Stage, done, total int64) {
	if r.OnProgress != nil {
		var records int64
		for i := range r.inputs {
			records += r.inputs[i].records.Load()
		}
		r.OnProgress(report.Progress{Stage: stage, Done: done, Total: total, Records: records})
	}
}

func (r *run) warn(message string) { r.report.Warnings = append(r.report.Warnings, message) }
