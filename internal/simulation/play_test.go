package simulation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/source/files"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/targettest"
)

// A violation is a broken promise. Shrinking keeps its kind.
type violation struct{ kind, detail string }

func (v *violation) Error() string { return v.kind + ": " + v.detail }

// player takes the engine and the oracle through one history.
type player struct {
	*cluster
	spec  *jobSpec
	job   *job.Job
	names names
	dir   string

	// worlds are the states in which the graph may be: each run that was not sure
	// to take effect doubles them.
	worlds []world
	// withheld holds the rows that an unfinished run may have made private.
	withheld map[element]bool
	// disturbed is true once any fault has struck the graph.
	disturbed bool
	// loaded is the input of the last run, if that run was complete.
	loaded []file
}

// play runs h with its state under dir, and tells story what happens, if not nil.
func play(ctx context.Context, h *history, dir string, story *strings.Builder) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &violation{"panic", fmt.Sprintf("%v\n%.1800s", cause, debug.Stack())}
		}
	}()
	p := &player{
		cluster: &cluster{Memory: targettest.NewMemory(), window: either(h.Job.Prompt, 0, lateWindow), now: time.Unix(1_800_000_000, 0)},
		spec:    &h.Job, names: namesOf(h), dir: dir, worlds: []world{newWorld()}, withheld: map[element]bool{},
	}
	p.trace = func(string, ...any) {}
	if story != nil {
		p.spell = p.names.spellBatch
		p.trace = func(format string, args ...any) { fmt.Fprintf(story, format+"\n", args...) }
	}
	text := h.Job.yaml()
	p.trace("%slate window: %v", text, p.window)
	if p.job, err = job.Parse([]byte(text), "job.yaml"); err != nil {
		return err
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	var in input
	for i, s := range h.Steps {
		if !s.Again {
			in = s.Input
		}
		settings, err := json.Marshal(s)
		if err != nil {
			return err
		}
		p.trace("run %d %s", i+1, settings)
		if err := p.between(s); err != nil {
			return err
		}
		if err := p.run(ctx, s, in); err != nil {
			return err
		}
	}
	return nil
}

func (p *player) stateDir(other bool) string { return filepath.Join(p.dir, either(other, "b", "a")) }

// between does what happens before a step's run.
func (p *player) between(s step) error {
	p.sleep(either(s.Wait, 3*lateWindow, 10*time.Second))
	if s.Graph != "" {
		p.land(func(*lateWrite) bool { return true })
		p.loaded = nil
	}
	switch s.Graph {
	case spaceCleared:
		p.Clear()
		p.worlds = []world{newWorld()}
	case spaceDropped:
		p.Restore(targettest.NewMemory())
		p.worlds = []world{newWorld()}
	case tagRecreated:
		tags := []string{"Doc", "Person", "Part", "Account"}
		tag := tags[s.Pick%len(tags)]
		p.trace("  the tag is %s", tag)
		p.Clear(tag)
		p.disturbed = true
		for _, w := range p.worlds {
			maps.DeleteFunc(w.graph, func(e element, _ props) bool { return e.label == tag })
			// An edge that needs its ends may go once one of them has.
			bare := w.clone()
			maps.DeleteFunc(bare.graph, func(e element, _ props) bool {
				return p.spec.needsEnds(e.label) && (e.from.tag == tag || e.to.tag == tag)
			})
			p.worlds = append(p.worlds, bare)
		}
		p.worlds = distinct(p.worlds)
	}
	if s.State == "" {
		return nil
	}
	return damageState(p.stateDir(s.OtherFolder), s.State, s.Pick)
}

type command func(context.Context, *engine.Task) (*report.Report, error)

func (p *player) execute(ctx context.Context, do command, s step, in input, c *connection) (*report.Report, error) {
	task := &engine.Task{Job: p.job, Target: c, Options: engine.Options{
		StateDir: p.stateDir(s.OtherFolder), Workers: s.Workers, BatchRows: s.BatchRows, MemoryBytes: int64(s.MemoryBytes),
		Full: s.Full, AllowDeletes: s.Guard != guardDeletes, MaxRejects: new(either[int64](s.Guard == guardRejects, 0, math.MaxInt32)),
		// A graph that has lost its marker looks like somebody else's.
		Adopt:    p.disturbed,
		Patience: 2 * time.Millisecond, Now: func() time.Time { return p.now },
	}}
	for i, f := range p.spec.files(in) {
		opts, err := p.job.Sources[i].Resolved()
		if err != nil {
			return nil, err
		}
		src, err := files.New(opts, f)
		if err != nil {
			return nil, err
		}
		task.Sources = append(task.Sources, src)
	}
	return do(ctx, task)
}

func (p *player) apply(ctx context.Context, s step, in input, c *connection) (*report.Report, error) {
	for _, f := range p.spec.files(in) {
		p.trace("  %-13s %s", f.name, strings.ReplaceAll(strings.TrimSpace(f.text), "\n", "\n                "))
	}
	result, err := p.execute(ctx, engine.Apply, s, in, c)
	p.trace("  => %v", either[any](err == nil, "ok", err))
	return result, err
}

func (p *player) run(ctx context.Context, s step, in input) error {
	var (
		atDeath folder
		trouble error
		rivals  []input
	)
	// A request of an earlier run that is still on its way may undo what this one writes.
	racing := len(p.late) > 0
	late := each(p.late, func(w *lateWrite) *target.Batch { return w.batch })
	c := &connection{cluster: p.cluster, faults: s.Faults}
	c.onKill = func() { atDeath, trouble = readFolder(p.stateDir(s.OtherFolder)) }
	c.onOverlap = func(other input) {
		p.trace("  ANOTHER RUN, from the other folder:")
		rivals, p.disturbed = append(rivals, other), true
		// It may or may not notice the run that it overlaps.
		_, _ = p.apply(ctx, step{OtherFolder: !s.OtherFolder, Workers: 1}, other, &connection{cluster: p.cluster})
	}
	result, err := p.apply(ctx, s, in, c)
	c.loseTail(p.spec.Partitions + 1)
	if atDeath != nil {
		trouble = errors.Join(trouble, atDeath.replace(p.stateDir(s.OtherFolder)))
	}
	if trouble != nil {
		return trouble
	}

	previous := p.loaded
	p.loaded, p.disturbed = nil, p.disturbed || len(c.struck) > 0
	stopped := errors.Is(err, model.ErrRefused)
	failed := err != nil && (!stopped || errors.Is(err, errInjected))
	if err != nil || len(c.struck) > 0 {
		for _, loaded := range append(rivals, in) {
			p.withhold(loaded)
		}
	}
	switch {
	case stopped && !p.mayRefuse(s, in, err):
		return &violation{"refused", err.Error()}
	case failed && !racing && len(c.struck) == 0:
		return &violation{"failed with no fault", err.Error()}
	case failed || racing || len(rivals) > 0 || c.tail != nil || stopped && len(c.struck) > 0:
		odd := p.overtaken(late, append(rivals, in))
		if c.tail != nil {
			odd = append(odd, p.unburied(in)...)
		}
		for _, other := range rivals {
			p.worlds = p.overlapped(p.worlds, in, other)
		}
		p.worlds = append(p.perhaps(p.worlds, in), odd...)
		switch {
		case slices.ContainsFunc(late, mayRevoke):
			// A revocation may land on a row that this run has made anew.
			p.mayTurnPrivate("Doc", "Part", "Note")
		case c.tail != nil:
			// A child whose owning edge is lost goes, and loses its access first.
			p.mayTurnPrivate("Part", "Note")
		}
		return nil
	}

	if stopped && !strings.Contains(err.Error(), "--") {
		// A source that cannot be read at all may stop the run before it revokes.
		p.worlds = p.perhaps(p.worlds, in)
		return nil
	}
	p.worlds = p.after(p.worlds, in, stopped)
	if err := p.compare(ctx); err != nil || stopped {
		return err
	}
	if p.loaded = p.spec.files(in); !p.disturbed {
		clear(p.withheld)
	}
	if slices.Equal(previous, p.loaded) && !p.disturbed && !s.Full && result.Sent > 0 {
		return &violation{"a repeat sends", fmt.Sprint(result.Sent, " rows")}
	}
	if s.Verify && len(p.late) == 0 {
		return p.verify(ctx, s, in)
	}
	return nil
}

// mayRefuse reports whether a run has any reason to refuse its input.
func (p *player) mayRefuse(s step, in input, err error) bool {
	switch message := err.Error(); {
	case strings.Contains(message, "--allow-deletes"):
		return s.Guard == guardDeletes
	case strings.Contains(message, "--max-rejects"):
		return s.Guard == guardRejects
	}
	for i, records := range in {
		if p.spec.Sources[i].On && slices.ContainsFunc(records, func(r record) bool { return r.Malformed }) {
			return true
		}
	}
	return false
}

func (p *player) compare(ctx context.Context) error {
	sides, err := p.names.observe(ctx, p.Memory)
	if err != nil {
		return err
	}
	if lines := differences(sides, p.worlds); len(lines) > 0 {
		return &violation{"wrong graph", "\n  " + strings.Join(lines, "\n  ")}
	}
	if !p.disturbed && !sides[0].equal(sides[1]) {
		return &violation{"half edges with no fault", strings.Join(p.Lines(), "\n  ")}
	}
	// Where the rules allow a choice, the engine is held to the one that it made.
	matching := slices.DeleteFunc(slices.Clone(p.worlds), func(w world) bool { return !w.graph.equal(sides[0]) })
	if !p.disturbed && len(matching) > 0 {
		p.worlds = matching
	}
	return nil
}

func (p *player) verify(ctx context.Context, s step, in input) error {
	s.Guard, s.Full = "", false
	result, err := p.execute(ctx, engine.Verify, s, in, &connection{cluster: p.cluster})
	switch {
	case errors.Is(err, model.ErrRefused) && p.mayRefuse(s, in, err):
	case err != nil:
		return &violation{"verify fails", err.Error()}
	case result.Differences.Left() != 0:
		examples := slices.DeleteFunc(result.Examples, func(e report.Example) bool { return e.Kind == "reject" })
		return &violation{"verify is not clean", fmt.Sprintf("%+v %+v", *result.Differences, examples)}
	}
	return nil
}
