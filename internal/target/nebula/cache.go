package nebula

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/vesoft-inc/nebula-go/v3/nebula/graph"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// graphd keeps a copy of the schema, and renews it with each heartbeat. Until
// then a label that was dropped and created again still stands for the old one:
// reads find the old rows, and writes are lost. Only the label's id is new.
// EXPLAIN shows the id that graphd has, but no statement shows the true one, so
// that has to come from metad itself.

// renewalTime is allowed for graphd to fetch the schema after a heartbeat.
const renewalTime = 500 * time.Millisecond

// awaitCaches returns once no graphd knows a label that has been dropped. The
// labels are those that exist.
func (t *Target) awaitCaches(ctx context.Context, space *Space, labels []*model.Label) error {
	if len(labels) == 0 || t.trustsCache.Load() {
		return nil
	}
	start := time.Now()
	leader, _, err := t.metaLeader(ctx, anyHost)
	if err != nil {
		return err
	}
	live, unasked := t.liveIDs(ctx, leader, space, labels)
	if unasked == nil {
		return await(ctx, func() error {
			return t.onEachHost(func(host string) error { return t.checkCache(ctx, host, space, live) })
		})
	}
	t.config.Logger.Info("waiting for graphd's next heartbeat to be sure of the schema; trust_cache=true in the target URL skips that",
		"reason", fmt.Errorf("metad at %s: %w", leader, unasked))
	if err := t.awaitHeartbeats(ctx, start); err != nil {
		return err
	}
	// A process that goes on loading cannot spare that time for each batch.
	t.trustsCache.Store(errors.Is(unasked, errNoRoute))
	return nil
}

// checkCache fails while the graphd at host knows a label that a live one may have
// replaced. Ids only grow, so one above them all belongs to no such label.
func (t *Target) checkCache(ctx context.Context, host string, space *Space, live []int32) error {
	replaced := func(id int32) bool { return id < slices.Max(live) && !slices.Contains(live, id) }
	for _, form := range []string{"EXPLAIN FETCH PROP ON * %s YIELD id(vertex)", "EXPLAIN GO FROM %s OVER * YIELD 1"} {
		r := &request{text: fmt.Appendf(nil, form, appendID(nil, space.Space, probeID(space.Space, 0)))}
		if err := t.run(ctx, host, r); err != nil && !says(err, noEdgeTypes) {
			return err
		}
		if slices.ContainsFunc(labelIDs(r.plan), replaced) {
			return transient("graphd at %s still knows a label that has been dropped", host)
		}
	}
	return nil
}

// labelIDs returns the ids of the tags and edge types that a plan reads.
func labelIDs(plan *graph.PlanDescription) (ids []int32) {
	if plan == nil {
		return nil
	}
	for _, step := range plan.PlanNodeDescs {
		for _, detail := range step.Description {
			var labels []struct{ TagID, Type int32 }
			if json.Unmarshal(detail.Value, &labels) != nil {
				continue // The detail is about something else.
			}
			for _, label := range labels {
				ids = append(ids, cmp.Or(label.TagID, label.Type))
			}
		}
	}
	return ids
}

// awaitHeartbeats returns once every graphd has renewed its copy since start.
func (t *Target) awaitHeartbeats(ctx context.Context, start time.Time) error {
	err := t.onEachHost(func(host string) error {
		// graphd tells the age of its last heartbeat in whole seconds. One that is
		// younger than it was before, or than start, has come since.
		var before time.Duration
		return await(ctx, func() error {
			waited := time.Since(start).Truncate(time.Second)
			_, age, err := t.metaLeader(ctx, host)
			if err != nil || age < max(before, waited) {
				return err
			}
			before = age
			return transient("graphd at %s has had no heartbeat for %v", host, age)
		})
	})
	if err != nil {
		return err
	}
	return target.Pause(ctx, renewalTime)
}
