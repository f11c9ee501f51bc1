package pulsar

import (
	"context"
	"slices"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/idemgraph/idemgraph/internal/source/stream"
)

// quietTime of silence from a broker that answers means that a partition has
// nothing left. The client shows neither its position nor which partitions are
// whose, so a partition that sends nothing cannot be told drained in another way.
const quietTime = 3 * time.Second

const closeTimeout = 3 * time.Second

type consumer struct {
	client       pulsar.Client
	subscription pulsar.Consumer
	inbox        *inbox
	shared       bool
	// ends has the last entry, at the time of joining, of each partition with any,
	// and due those still to come. A new connection starts again from the last commit.
	ends, due map[int32]stream.Position
	// arrivals, grouped and keys are the memory of the last poll.
	arrivals, grouped []stream.Message
	keys              []byte
	// silent is how long polls have had room, and got nothing from before the ends.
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

func (c *consumer) drained() bool { return len(c.due) == 0 }

// receive spares a message that is at hand the cost of Receive's select.
func (c *consumer) receive(ctx context.Context) (pulsar.Message, error) {
	if messages := c.subscription.Chan(); len(messages) > 0 {
		return (<-messages).Message, nil
	}
	c.inbox.release()
	return c.subscription.Receive(ctx)
}

// Poll implements stream.Consumer.
func (c *consumer) Poll(ctx context.Context, patience time.Duration) (stream.Delivery, error) {
	polling, stop := context.WithTimeout(ctx, patience)
	defer stop()
	d := stream.Delivery{Shared: c.shared, Messages: c.arrivals[:0]}
	advanced := false
	c.keys = c.keys[:0]
	for wasDrained := c.drained(); polling.Err() == nil && !d.Full() && (wasDrained || !c.drained()); {
		received, err := c.receive(polling)
		if err != nil && polling.Err() == nil {
			return stream.Delivery{}, classify(err)
		} else if err != nil {
			break
		}
		m := c.messageOf(received)
		d.Add(m)
		end := c.ends[m.Partition]
		if advanced = advanced || m.At.Compare(end) <= 0; m.Next.Compare(end) > 0 {
			delete(c.due, m.Partition)
		} else {
			c.due[m.Partition] = end
		}
	}
	clear(c.grouped)
	c.arrivals, c.grouped = d.Messages, byPartition(c.grouped, d.Messages)
	d.Messages = c.grouped
	clear(c.arrivals)

	if advanced || d.Full() {
		c.silent = 0
	} else if c.silent += patience; c.silent >= quietTime && !c.drained() {
		if err := c.confirmQuiet(ctx); err != nil {
			return stream.Delivery{}, err
		}
	}
	d.Drained = c.drained()
	return d, ctx.Err()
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
// answer that takes a new connection starts the wait again.
func (c *consumer) confirmQuiet(ctx context.Context) error {
	asked := time.Now()
	if err := await(ctx, func() error { _, err := c.lastPositions(); return err }); err != nil {
		return classify(err)
	}
	if c.silent = 0; time.Since(asked) < stream.PollTime {
		clear(c.due)
	}
	return nil
}

// messageOf gives all the messages of one entry, which is a producer's batch, the
// same position, since they are acknowledged together.
func (c *consumer) messageOf(received pulsar.Message) stream.Message {
	id, keyStart := received.ID(), len(c.keys)
	c.keys = append(c.keys, received.Key()...)
	m := stream.Message{
		Partition: max(id.PartitionIdx(), 0), At: positionOf(id), Next: positionOf(id),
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
