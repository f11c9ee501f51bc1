package engine

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/marker"
	"github.com/idemgraph/idemgraph/internal/model"
)

const (
	// sampleKeys is how many of each label's rows are looked for in the graph.
	sampleKeys = 4
	// parallelProbes is how many labels are asked about at once.
	parallelProbes = 4
)

// stateDir is the job's own folder, or empty if the run has none.
func (r *run) stateDir() string {
	if r.StateDir == "" {
		return ""
	}
	return filepath.Join(r.StateDir, strings.ReplaceAll(url.QueryEscape(r.Job.Name), ".", "%2E"))
}

func (r *run) keepsState() bool { return r.Remember == Ledger && r.marks.store != nil }

// lock keeps a second run out of the job's state.
func (r *run) lock() (unlock func() error, err error) {
	if r.Remember != Ledger || !r.writes {
		return func() error { return nil }, nil
	}
	if err := os.MkdirAll(r.stateDir(), 0o700); err != nil {
		return nil, model.Refusef("cannot make the state folder (--state chooses another): %w", err)
	}
	lock := flock.New(filepath.Join(r.stateDir(), "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the state folder: %w", err)
	}
	if !locked {
		return nil, model.Refusef("another run of job %q is using %s: wait for it to end, or use another --state", r.Job.Name, r.stateDir())
	}
	return lock.Close, nil
}

// openLedger keeps as much of the job's state as the graph bears out.
func (r *run) openLedger(ctx context.Context) error {
	r.ledger = ledger.New(r.stateDir())
	if r.keepsState() {
		if err := r.ledger.Load(); err != nil {
			r.log.Warn("reading the graph instead of the state", "reason", err)
		}
	}
	m := &r.marks
	trusted := r.ledger.Run != "" && r.ledger.Run == m.own.Run && !slices.ContainsFunc(m.tokens, func(token marker.Token) bool {
		return token.Run != r.ledger.Run || token.Checkpoint < r.ledger.Checkpoint
	})
	if r.ledger.Run != "" && !trusted {
		r.log.Info("reading the graph instead of the state", "reason", "the state does not match the graph's marker")
	}
	if m.broken {
		m.until = max(m.until, r.lateUntil())
	}
	if m.own.Running && !trusted {
		m.until = max(m.until, r.started.Add(noticeWindow).Unix())
	}
	if !trusted || r.verifies || r.Full {
		r.ledger.Reset()
	} else if r.ledger.Running {
		r.ledger.Abandon(r.lateUntil())
	}

	if err := r.findFreshLabels(ctx); err != nil {
		return err
	}
	r.restartFreshLabels()
	return nil
}

// findFreshLabels marks the labels whose entries, if any, no longer hold.
func (r *run) findFreshLabels(ctx context.Context) error {
	r.fresh = make([]bool, len(r.program.Labels))
	emptied := make([]bool, len(r.program.Labels))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelProbes)
	for i, l := range r.program.Labels {
		known := r.ledger.Labels[l.Name]
		if known == nil || known.Provisional || known.Shape != r.shape(l) || !l.Exists || l.StoredColumns < len(l.Columns) {
			r.fresh[i], emptied[i] = true, known != nil && !l.Exists
			continue
		}
		group.Go(func() error {
			intact, err := r.sampleIntact(ctx, l)
			r.fresh[i], emptied[i] = !intact, !intact
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// An edge's entry also says that its ends were there.
	for _, rule := range r.program.Rules {
		for _, end := range []*mapping.End{rule.From, rule.To} {
			if end != nil && slices.ContainsFunc(end.Tags, func(tag *mapping.Label) bool { return emptied[tag.Index] }) {
				r.fresh[rule.Label.Index] = true
			}
		}
	}
	return nil
}

func (r *run) restartFreshLabels() {
	for i, l := range r.program.Labels {
		if r.fresh[i] && l.Written {
			r.ledger.Restart(l.Name, r.shape(l)).Provisional = r.marks.until >= r.started.Unix()
		}
	}
}

// verifyLedger drops a damaged ledger before anything relies on it.
func (r *run) verifyLedger() {
	if err := r.ledger.Verify(); err != nil {
		r.log.Warn("reading the graph instead of the state", "reason", err)
		r.ledger.Reset()
		r.fresh = slices.Repeat([]bool{true}, len(r.fresh))
		r.restartFreshLabels()
	}
}

// sampleIntact looks for a few of the ledger's rows in the graph. The marker
// cannot tell that a label was dropped and made again.
func (r *run) sampleIntact(ctx context.Context, l *mapping.Label) (bool, error) {
	keys, damage := r.ledger.Sample(l.Name, l.Edge, sampleKeys)
	if damage != nil || len(keys) == 0 {
		return damage == nil, nil
	}
	found := map[string]bool{}
	err := r.graph.Get(ctx, &l.Label, keys, func(key model.Key, _ model.Row) error {
		found[string(model.AppendKey(nil, key))] = true
		return nil
	})
	// Rows that expire are not expected to stay.
	return len(found) == len(keys) || l.TTL != 0 && len(found) > 0, err
}

// shape digests all that a label's ledger entries take for granted.
func (r *run) shape(l *mapping.Label) string {
	var traits []string
	for _, rule := range l.Rules {
		traits = union(traits, fmt.Sprint(rule.Recipe, rule.Write, rule.Mirror, rule.Dangling, rule.Latest, rule.Merges))
	}
	for _, c := range l.Columns {
		if c.Type.Kind == model.JSON {
			c.Type.Kind = model.String
		}
		traits = append(traits, c.Name, c.Type.String())
	}
	return fmt.Sprintf("%016x", xxh3.HashString(fmt.Sprintf("%q %v %v", traits, r.program.Space.IntIDs, r.shared(l))))
}
