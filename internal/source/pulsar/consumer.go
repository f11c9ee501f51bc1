package pulsar

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/idemgraph/idemgraph/internal/source/stream"
)

// quietTime of silence from a broker that answers means that the subscription has
// nothing left. The client shows neither its position nor which partitions are
// whose, so a partition that sends nothing cannot be told drained in another way.
const quietTime = 3 * time.Second

const closeTimeout = 3 * time.Second

type consumer struct {
	client       pulsar.Client
	subscription pulsar.Consumer
	shared       bool
	// ends has the last entry, at the time of joining, of each partition with any.
	ends    map[int32]stream.Position
	reached map[int32]bool
	// silent is how long polls have given nothing.
	silent time.Duration
}

func positionOf(id pulsar.MessageID) stream.Position {
	return stream.Position{Ledger: id.LedgerID(), Offset: id.EntryID()}
}

// lastPositions relies on the ids coming in the order of their partitions.
func (c *consumer) lastPositions() (map[int32]stream.Position, error) {
	ids, err := c.subscription.GetLastMessageIDs()
	positions := map[int32]stream.Position{}
	for partition, id := range ids {
		if id.EntryID() >= 0 {
			positions[int32(partition)] = positionOf(id)
		}
	}
	return positions, err
}

func (c *consumer) drained() bool {
	for partition := range c.ends {
		if !c.reached[partition] {
			return false
		}
	}
	return true
}

// Poll implements stream.Consumer.
func (c *consumer) Poll(ctx context.Context, patience time.Duration) (stream.Delivery, error) {
	polling, stop := context.WithTimeout(ctx, patience)
	defer stop()
	d := stream.Delivery{Shared: c.shared}
	for wasDrained := c.drained(); polling.Err() == nil && !d.Full() && (wasDrained || !c.drained()); {
		received, err := c.subscription.Receive(polling)
		if err != nil && polling.Err() == nil {
			return stream.Delivery{}, classify(err)
		}
		if err == nil {
			m := messageOf(received)
			d.Add(m)
			c.reached[m.Partition] = m.Next.Compare(c.ends[m.Partition]) > 0
		}
	}
	d.Messages = byPartition(d.Messages)

	if len(d.Messages) > 0 {
		c.silent = 0
	} else if c.silent += patience; c.silent >= quietTime && !c.drained() {
		if err := c.confirmQuiet(ctx); err != nil {
			return stream.Delivery{}, err
		}
	}
	d.Drained = c.drained()
	return d, ctx.Err()
}

// byPartition puts each partition's messages together, in their order. A stable
// sort would move each of them many times.
func byPartition(messages []stream.Message) []stream.Message {
	positions := map[int32][]int{}
	for i := range messages {
		positions[messages[i].Partition] = append(positions[messages[i].Partition], i)
	}
	grouped := make([]stream.Message, 0, len(messages))
	for _, partition := range slices.Sorted(maps.Keys(positions)) {
		for _, i := range positions[partition] {
			grouped = append(grouped, messages[i])
		}
	}
	return grouped
}

// confirmQuiet takes the silence for the end if the broker answers at once. An
// answer that takes a new connection starts the wait again.
func (c *consumer) confirmQuiet(ctx context.Context) error {
	asked := time.Now()
	if err := await(ctx, func() error { _, err := c.lastPositions(); return err }); err != nil {
		return classify(err)
	}
	if c.silent = 0; time.Since(asked) < stream.PollTime {
		clear(c.ends)
	}
	return nil
}

// messageOf gives all the messages of one entry, which is a producer's batch, the
// same position, since they are acknowledged together.
func messageOf(received pulsar.Message) stream.Message {
	id := received.ID()
	m := stream.Message{
		Partition: max(id.PartitionIdx(), 0), At: positionOf(id), Next: positionOf(id),
		Key: []byte(received.Key()), Time: received.PublishTime(),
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
	for partition, position := range positions {
		last := pulsar.NewMessageID(position.Ledger, position.Offset-1, -1, partition)
		if err := await(ctx, func() error { return c.subscription.AckIDCumulative(last) }); err != nil {
			return classify(err)
		}
	}
	return nil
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
