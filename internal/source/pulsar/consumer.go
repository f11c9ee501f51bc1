package pulsar

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/idemgraph/idemgraph/internal/source/stream"
)

// quietTime of silence from a broker that answers means that a partition has
// nothing left. The client does not show its position, so a partition that sends
// nothing cannot be told drained in another way.
const quietTime = 3 * time.Second

const closeTimeout = 3 * time.Second

type consumer struct {
	client pulsar.Client
	// options are those of each partition's subscription.
	options pulsar.ConsumerOptions
	inbox   *inbox
	roster  *roster

	claims atomic.Pointer[claims]
	lease  stream.Lease
	// connected ends when a subscription of a group is found to be gone.
	connected context.Context
	// awaited counts the partitions that are still to be claimed.
	awaited int
	// tried is when they were last asked for.
	tried time.Time
	// lost are the partitions that were given up since the last poll.
	lost []int32

	// arrivals, grouped and keys are the memory of the last poll.
	arrivals, grouped []stream.Message
	keys              []byte
	// silent is how long polls have had room, and got nothing from before the ends.
	silent time.Duration
}

func positionOf(id pulsar.MessageID) stream.Position {
	return stream.Position{Ledger: id.LedgerID(), Offset: id.EntryID()}
}

func (c *consumer) drained() bool {
	for _, held := range *c.claims.Load() {
		if held.due {
			return false
		}
	}
	return c.awaited == 0
}

// receive spares a message that is at hand the cost of a select.
func (c *consumer) receive(ctx context.Context) (m pulsar.ConsumerMessage) {
	if len(c.inbox.messages) > 0 {
		return <-c.inbox.messages
	}
	c.inbox.release()
	select {
	case m = <-c.inbox.messages:
	case <-ctx.Done():
	}
	return m
}

// Poll implements stream.Consumer.
func (c *consumer) Poll(ctx context.Context, patience time.Duration) (stream.Delivery, error) {
	if err := c.claimSeats(ctx); err != nil {
		return stream.Delivery{}, classify(err)
	}
	d, advanced := c.gather(ctx, patience)
	if advanced || d.Full() {
		c.silent = 0
	} else if c.silent += patience; c.silent >= quietTime && (len(d.Messages) == 0 || !c.drained()) {
		if err := c.confirmQuiet(ctx); err != nil {
			return stream.Delivery{}, err
		}
	}
	d.Lost, c.lost = c.lost, nil
	d.Drained, d.Queued = c.drained(), c.awaited > 0
	d.Shared = d.Queued || c.roster.shared()
	return d, ctx.Err()
}

// gather also reports whether any message is from before its partition's end.
func (c *consumer) gather(ctx context.Context, patience time.Duration) (d stream.Delivery, advanced bool) {
	ctx, stop := context.WithTimeout(ctx, patience)
	defer stop()
	d.Messages, c.keys = c.arrivals[:0], c.keys[:0]
	claims, wasDrained := *c.claims.Load(), c.drained()
	for ctx.Err() == nil && !d.Full() {
		received := c.receive(ctx)
		held := claims[received.Consumer]
		if held == nil {
			continue // There is no message, or its partition was given up.
		}
		m := c.messageOf(received.Message, held.partition)
		d.Add(m)
		advanced = advanced || m.At.Compare(held.end) <= 0
		wasDue := held.due
		if held.due = m.Next.Compare(held.end) <= 0; wasDue && !held.due && !wasDrained && c.drained() {
			break
		}
	}
	clear(c.grouped)
	c.arrivals, c.grouped = d.Messages, byPartition(c.grouped, d.Messages)
	d.Messages = c.grouped
	clear(c.arrivals)
	return d, advanced
}

// byPartition puts each partition's messages together, in their order, in the memory
// of grouped. A stable sort would move each of them many times.
func byPartition(grouped, messages []stream.Message) []stream.Message {
	var starts []int
	for i := range messages {
		for int(messages[i].Partition)+1 >= len(starts) {
			starts = append(starts, 0)
		}
		starts[messages[i].Partition+1]++
	}
	for partition := 1; partition < len(starts); partition++ {
		starts[partition] += starts[partition-1]
	}
	grouped = slices.Grow(grouped[:0], len(messages))[:len(messages)]
	for i := range messages {
		next := &starts[messages[i].Partition]
		grouped[*next] = messages[i]
		*next++
	}
	return grouped
}

// confirmQuiet takes the silence for the end if the broker answers at once. An
// answer that takes a new connection starts the wait again. It is also how an idle
// consumer learns that it was dropped.
func (c *consumer) confirmQuiet(ctx context.Context) error {
	asked := time.Now()
	if err := c.heartbeat(ctx); err != nil {
		return classify(err)
	}
	if c.silent = 0; time.Since(asked) < stream.PollTime {
		for _, held := range *c.claims.Load() {
			held.due = false
		}
	}
	return nil
}

// messageOf gives all the messages of one entry, which is a producer's batch, the
// same position, since they are acknowledged together.
func (c *consumer) messageOf(received pulsar.Message, partition int32) stream.Message {
	id, keyStart := received.ID(), len(c.keys)
	c.keys = append(c.keys, received.Key()...)
	m := stream.Message{
		Partition: partition, At: positionOf(id), Next: positionOf(id),
		Key: c.keys[keyStart:], Time: received.PublishTime(),
	}
	if id.BatchIdx() < 0 || id.BatchIdx() >= id.BatchSize()-1 {
		m.Next.Offset++
	}
	// As in Pulsar's own compaction, an empty payload deletes its key.
	if len(received.Payload()) > 0 {
		m.Value = received.Payload()
	}
	return m
}

// Commit implements stream.Consumer.
func (c *consumer) Commit(ctx context.Context, positions map[int32]stream.Position) error {
	for subscription, held := range *c.claims.Load() {
		position, moved := positions[held.partition]
		if !moved {
			continue
		}
		last := pulsar.NewMessageID(position.Ledger, position.Offset-1, -1, 0)
		if err := await(ctx, func() error { return subscription.AckIDCumulative(last) }); err != nil {
			return cmp.Or(c.heartbeat(ctx), classify(err))
		}
	}
	return c.yieldSeats(ctx)
}

// Close implements stream.Consumer. It does not wait long for a broker that is gone.
func (c *consumer) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = await(ctx, func() error {
		c.client.Close()
		return nil
	})
}
