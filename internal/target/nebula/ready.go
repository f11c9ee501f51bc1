package nebula

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

const (
	// schemaPatience spans several of the ten-second heartbeats with which a
	// change to the schema reaches each daemon.
	schemaPatience = time.Minute
	firstPause     = 5 * time.Millisecond
	longestPause   = 200 * time.Millisecond
)

// await repeats try for as long as it fails in a way that time may cure.
func await(ctx context.Context, try func() error) error {
	deadline := time.Now().Add(schemaPatience)
	return Poll(ctx, func() (bool, error) {
		err := try()
		if _, lost := errors.AsType[*connectionError](err); lost || time.Now().After(deadline) {
			return true, err // An outage is for the caller to wait out.
		}
		return target.Classify(err) != target.Transient, err
	})
}

// Poll repeats check until it is done. Its pauses add at most an eighth to the
// time that this takes, or a few milliseconds.
func Poll(ctx context.Context, check func() (done bool, err error)) error {
	for start := time.Now(); ; {
		if done, err := check(); done {
			return err
		}
		if err := target.Pause(ctx, min(max(time.Since(start)/8, firstPause), longestPause)); err != nil {
			return err
		}
	}
}

// onEachHost runs check on every graphd that can be reached, and fails if none can.
func (t *Target) onEachHost(check func(host string) error) error {
	var outage error
	reached := false
	for _, host := range t.config.Hosts {
		if reached && t.pool.resting(host) {
			continue
		}
		err := check(host)
		if _, lost := errors.AsType[*connectionError](err); lost {
			outage = err
			continue
		}
		if err != nil {
			return err
		}
		reached = true
	}
	if reached {
		return nil
	}
	return outage
}

// checkForgotten fails while some graphd still knows a label that has been
// dropped. Were the label created now, that graphd would seem ready, and would
// write to the old one, where rows are lost.
func (t *Target) checkForgotten(ctx context.Context, dropped []*model.Label) error {
	space, err := t.Space(ctx)
	if err != nil || len(dropped) == 0 {
		return err
	}
	id := probeID(space.Space, 0)
	return t.onEachHost(func(host string) error {
		for _, label := range dropped {
			key := appendKey(nil, space.Space, model.Key{Src: id, Dst: id}, label.Edge)
			explain := fmt.Appendf(nil, "EXPLAIN FETCH PROP ON %s %s YIELD 1", QuoteName(label.Name), key)
			err := t.run(ctx, host, &request{text: explain})
			if err == nil {
				return transient("graphd at %s still knows the dropped label %s", host, label.Name)
			}
			if !says(err, labelUnknown) {
				return err
			}
		}
		return nil
	})
}

// checkReady reads every column in every partition through every graphd. That
// succeeds only when each leader is elected and each daemon knows the schema.
// DESCRIBE proves nothing, for it asks metad.
func (t *Target) checkReady(ctx context.Context, labels []*model.Label) error {
	space, err := t.Space(ctx)
	if err != nil {
		return err
	}
	probes := probeStatements(space.Space, labels)
	return t.onEachHost(func(host string) error {
		for _, probe := range probes {
			err := t.run(ctx, host, &request{text: []byte(probe)})
			if notUnderstood(err) {
				return transient("the schema has not reached graphd at %s: %w", host, err)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// probeStatements returns one read for all the tags and one for all the edges.
func probeStatements(space model.Space, labels []*model.Label) []string {
	ids := probeIDs(space)
	var statements []string
	for _, edge := range []bool{false, true} {
		var names []string
		terms := []string{"1"}
		for _, label := range labels {
			if label.Edge == edge {
				names, terms = append(names, QuoteName(label.Name)), append(terms, properties(label)...)
			}
		}
		form := "FETCH PROP ON %[1]s %[2]s YIELD %[3]s"
		if edge {
			form = "GO FROM %[2]s OVER %[1]s YIELD %[3]s, dst(edge)"
		}
		if len(names) > 0 {
			statements = append(statements, fmt.Sprintf(form, strings.Join(names, ","), ids, strings.Join(terms, ",")))
		}
	}
	return statements
}

// probeIDs spells an id for each partition, as far as short ids reach them all.
func probeIDs(space model.Space) []byte {
	var ids []byte
	reached := map[int]bool{}
	for n := 0; len(reached) < space.Partitions && n < 100*space.Partitions; n++ {
		id := probeID(space, n)
		if partition := Partition(space, id); !reached[partition] {
			if reached[partition] = true; len(ids) > 0 {
				ids = append(ids, ',')
			}
			ids = appendID(ids, space, id)
		}
	}
	return ids
}

// probeID returns the nth of some ids that a graph is unlikely to use.
func probeID(space model.Space, n int) model.ID {
	if space.IntIDs {
		return model.AppendIntID(nil, -1<<62+int64(n))
	}
	id := strconv.AppendInt(model.ID("~"), int64(n), 36)
	return id[max(len(id)-space.IDBytes, 0):]
}
