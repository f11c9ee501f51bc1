package pulsar

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/backoff"
	"golang.org/x/sync/errgroup"

	"github.com/idemgraph/idemgraph/internal/source/stream"
)

// The broker frees a partition at once when its owner's connection closes. It gives
// a silent owner five seconds (connectionLivenessCheckTimeoutMillis) after another
// has asked for it.
const (
	// handoverTime is how long a new owner leaves the last one to notice. It exceeds
	// leaseTime and stream.ConfirmInterval together.
	handoverTime   = time.Second
	leaseTime      = 500 * time.Millisecond
	confirmTimeout = 4 * time.Second
	// claimInterval is the time between tries for a partition that another still has.
	claimInterval = time.Second
)

// claim is a partition that no other process can read, since the subscription to it
// is exclusive.
type claim struct {
	partition int32
	since     time.Time
	// end is its last entry when it was claimed, and due is true until that has come.
	end stream.Position
	due bool
}

// claims is replaced and never changed, so that Confirm may look at it during a Poll.
type claims map[pulsar.Consumer]*claim

// claimSeats subscribes to the partitions that the roster gives this process, and
// counts those that their last owners still have.
func (c *consumer) claimSeats(ctx context.Context) error {
	held, seats := *c.claims.Load(), c.roster.snapshot()
	for _, held := range held {
		delete(seats, held.partition)
	}
	maps.DeleteFunc(seats, func(_ int32, s seat) bool { return !s.mine })
	if c.awaited = len(seats); c.awaited == 0 || time.Since(c.tried) < claimInterval {
		return nil
	}

	var mu sync.Mutex
	var claiming errgroup.Group
	won := claims{}
	for partition, s := range seats {
		claiming.Go(func() error {
			options := c.options
			options.Topic = s.topic
			subscription, err := c.client.Subscribe(options)
			if isTaken(err) {
				return nil
			} else if err != nil {
				return err
			}
			last, err := subscription.GetLastMessageIDs()
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			won[subscription] = &claim{partition: partition, since: time.Now(), end: positionOf(last[0]), due: last[0].EntryID() >= 0}
			return nil
		})
	}
	if err := await(ctx, claiming.Wait); err != nil {
		return err
	}
	if c.tried, c.awaited = time.Now(), c.awaited-len(won); len(won) > 0 {
		c.silent = 0
	}
	maps.Copy(won, held)
	c.claims.Store(&won)
	return nil
}

// yieldSeats lets go of the partitions that the roster gives to other processes.
func (c *consumer) yieldSeats(ctx context.Context) error {
	kept, seats := maps.Clone(*c.claims.Load()), c.roster.snapshot()
	defer c.claims.Store(&kept)
	for subscription, held := range kept {
		if seats[held.partition].mine {
			continue
		}
		delete(kept, subscription)
		c.lost = append(c.lost, held.partition)
		if err := await(ctx, func() error { subscription.Close(); return nil }); err != nil {
			return err
		}
	}
	return nil
}

var _ stream.Tenant = (*consumer)(nil)

// Confirm implements stream.Tenant. It waits out the handover of a new partition.
func (c *consumer) Confirm(ctx context.Context) error {
	for _, held := range *c.claims.Load() {
		time.Sleep(handoverTime - time.Since(held.since))
	}
	err := c.lease.Renew(ctx, c.heartbeat)
	if err != nil && !errors.Is(err, stream.ErrDropped) {
		return fmt.Errorf("%w: %w", stream.ErrDropped, err)
	}
	return err
}

// heartbeat asks what the broker answers only for a consumer that it still has.
func (c *consumer) heartbeat(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.connected, func() { cancel(stream.ErrDropped) })()
	var asking errgroup.Group
	for subscription := range *c.claims.Load() {
		asking.Go(func() error { _, err := subscription.GetLastMessageIDs(); return err })
	}
	return await(ctx, asking.Wait)
}

// stayDropped keeps the client from subscribing again by itself, which would hide that
// another process may have had the partition meanwhile. The client still repeats a
// failed heartbeat until its timeout. The context ends when it first backs off.
func stayDropped(options *pulsar.ConsumerOptions) context.Context {
	connected, drop := context.WithCancel(context.Background())
	options.MaxReconnectToBroker = new(uint(0))
	options.BackOffPolicyFunc = func() backoff.Policy { return retryWatch{backoff.NewDefaultBackoff(), drop} }
	return connected
}

type retryWatch struct {
	backoff.Policy
	notify func()
}

func (w retryWatch) Next() time.Duration {
	w.notify()
	return w.Policy.Next()
}
