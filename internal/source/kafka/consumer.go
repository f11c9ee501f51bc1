package kafka

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source/stream"
)

const (
	// sessionTimeout is how long a killed consumer keeps its partitions.
	sessionTimeout = 10 * time.Second
	// rebalanceTimeout is how long the group waits for a living member's batch. One
	// that was dropped while it wrote could overwrite its successor's newer rows.
	rebalanceTimeout = 24 * time.Hour
	leaveTimeout     = 3 * time.Second
	// unknown is the offset of a partition whose commit has not been fetched yet.
	unknown = -1
)

type consumer struct {
	client *kgo.Client
	// abandon ends the requests that are under way.
	abandon      context.CancelFunc
	topic, group string
	// starts and ends are each partition's bounds at the time of joining.
	starts, ends map[int32]int64

	mu sync.Mutex
	// next has the offset that each partition of this consumer gives next. It is
	// nil while the group is being balanced.
	next   map[int32]int64
	lost   []int32
	missed int64
	// wanted is true while a rebalance waits for the next Commit.
	wanted atomic.Bool
	// holds is true from a Poll that left it with partitions until the next Commit.
	holds atomic.Bool
	lease stream.Lease
}

// Join implements stream.Broker.
func (b *broker) Join(ctx context.Context, m stream.Membership) (stream.Consumer, error) {
	c := &consumer{topic: b.topic, group: m.Group, lease: stream.Lease{Term: leaseTime, Timeout: confirmTimeout}}
	options, err := b.reach(func(options []kgo.Opt) error { return c.measure(ctx, options) })
	if err != nil {
		return nil, classify(err)
	}
	options = slices.Concat(options, []kgo.Opt{
		kgo.ConsumeTopics(b.topic),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), // A partition may end in one.
		kgo.FetchMaxBytes(4 << 20),
		kgo.FetchMaxWait(500 * time.Millisecond),
		kgo.MaxConcurrentFetches(4),
	})
	if m.Group == "" {
		c.next = maps.Clone(c.starts)
	} else {
		options = append(options,
			kgo.ConsumerGroup(m.Group), kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(),
			// An eager balancer's first assignment is whole, so that an empty one means
			// there is nothing to do.
			kgo.Balancers(kgo.StickyBalancer()),
			kgo.SessionTimeout(sessionTimeout), kgo.HeartbeatInterval(time.Second), kgo.RebalanceTimeout(rebalanceTimeout),
			kgo.OnPartitionsAssigned(c.assigned), kgo.AdjustFetchOffsetsFn(c.resumed),
			kgo.OnPartitionsCallbackBlocked(func(context.Context, *kgo.Client) { c.wanted.Store(true) }),
			kgo.OnPartitionsRevoked(c.revoked), kgo.OnPartitionsLost(c.revoked))
	}
	life, abandon := context.WithCancel(context.Background())
	client, err := kgo.NewClient(append(options, kgo.WithContext(life))...)
	c.client, c.abandon = client, abandon
	return c, err
}

// measure finds the partitions' bounds. The ends stop short of open transactions.
func (c *consumer) measure(ctx context.Context, options []kgo.Opt) error {
	client, err := kgo.NewClient(options...)
	if err != nil {
		return err
	}
	defer client.Close()
	byPartition := func(listed kadm.ListedOffsets, err error) (map[int32]int64, error) {
		offsets := map[int32]int64{}
		listed.Each(func(o kadm.ListedOffset) { offsets[o.Partition] = o.Offset })
		return offsets, cmp.Or(err, listed.Error())
	}
	admin := kadm.NewClient(client)
	if c.starts, err = byPartition(admin.ListStartOffsets(ctx, c.topic)); err != nil {
		return err
	}
	c.ends, err = byPartition(admin.ListCommittedOffsets(ctx, c.topic))
	return err
}

func (c *consumer) assigned(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.next = map[int32]int64{}
	for _, partition := range partitions[c.topic] {
		c.next[partition] = unknown
	}
}

func (c *consumer) resumed(_ context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for partition, offset := range offsets[c.topic] {
		if _, mine := c.next[partition]; !mine {
			continue
		}
		committed := offset.EpochOffset().Offset
		if c.next[partition] = max(committed, c.starts[partition]); committed >= 0 {
			c.missed += c.next[partition] - committed
		}
	}
	return offsets, nil
}

func (c *consumer) revoked(context.Context, *kgo.Client, map[string][]int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lost, c.next = slices.AppendSeq(c.lost, maps.Keys(c.next)), nil
}

// Poll implements stream.Consumer.
func (c *consumer) Poll(ctx context.Context, patience time.Duration) (stream.Delivery, error) {
	polling, stop := context.WithTimeout(ctx, patience)
	defer stop()
	var d stream.Delivery
	c.note(&d, nil)
	for wasDrained := d.Drained; polling.Err() == nil && !d.Full() && (wasDrained || !d.Drained); {
		fetches := c.client.PollRecords(polling, stream.PollMessages-len(d.Messages))
		for _, failure := range fetches.Errors() {
			if !passes(failure.Err) {
				return stream.Delivery{}, classify(failure.Err)
			}
		}
		c.note(&d, fetches)
	}
	if len(d.Messages) == 0 && !d.Drained && c.group != "" {
		d.Queued = c.queued(ctx)
	}
	return d, ctx.Err()
}

// queued tells a group that waits for a member from a broker that is gone.
func (c *consumer) queued(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	groups, err := kadm.NewClient(c.client).DescribeGroups(ctx, c.group)
	return err == nil && groups[c.group].State == "PreparingRebalance"
}

// passes reports whether the client gets over err by itself.
func passes(err error) bool {
	if session, ok := errors.AsType[*kgo.ErrGroupSession](err); ok {
		return !errors.Is(classify(session.Err), model.ErrRefused)
	}
	return isAny(err, context.DeadlineExceeded, context.Canceled)
}

// note adds the fetches to d, and brings the rest of it up to date.
func (c *consumer) note(d *stream.Delivery, fetches kgo.Fetches) {
	c.mu.Lock()
	defer c.mu.Unlock()
	d.Lost, c.lost = append(d.Lost, c.lost...), nil
	d.Missed, c.missed = d.Missed+c.missed, 0
	d.Messages = slices.Grow(d.Messages, fetches.NumRecords())
	fetches.EachRecord(func(r *kgo.Record) {
		if c.next != nil {
			c.next[r.Partition] = r.Offset + 1
		}
		if !r.Attrs.IsControl() {
			d.Add(stream.Message{
				Partition: r.Partition, Key: r.Key, Value: r.Value, Time: r.Timestamp,
				At: stream.Position{Offset: r.Offset}, Next: stream.Position{Offset: r.Offset + 1},
			})
		}
	})
	c.holds.Store(len(c.next) > 0)
	d.Drained, d.Shared = c.next != nil, c.next != nil && len(c.next) < len(c.ends) || c.wanted.Load()
	for partition, next := range c.next {
		d.Drained = d.Drained && next >= c.ends[partition]
	}
}

// Commit implements stream.Consumer.
func (c *consumer) Commit(ctx context.Context, positions map[int32]stream.Position) (err error) {
	defer c.wanted.Store(false)
	defer c.holds.Store(false)
	defer c.client.AllowRebalance()
	if len(positions) == 0 {
		return nil
	}
	offsets := map[int32]kgo.EpochOffset{}
	for partition, position := range positions {
		offsets[partition] = kgo.EpochOffset{Epoch: -1, Offset: position.Offset}
	}
	c.client.CommitOffsetsSync(ctx, map[string]map[int32]kgo.EpochOffset{c.topic: offsets},
		func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, failure error) {
			if err = failure; err != nil {
				return
			}
			for _, topic := range response.Topics {
				for _, partition := range topic.Partitions {
					err = cmp.Or(err, kerr.ErrorForCode(partition.ErrorCode))
				}
			}
		})
	if isAny(err, kerr.RebalanceInProgress, kerr.IllegalGeneration, kerr.UnknownMemberID) {
		return nil // The partitions are about to be lost, and their next owner reads the batch again.
	}
	return classify(err)
}

// Close implements stream.Consumer.
func (c *consumer) Close() {
	c.client.AllowRebalance()
	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	_ = c.client.LeaveGroupContext(ctx) // The broker drops a silent member by itself.
	c.abandon()
	c.client.Close()
}
