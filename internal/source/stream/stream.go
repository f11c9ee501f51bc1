// Package stream defines the driver that a message broker implements, and turns
// its messages into records. Package follow takes them to the graph.
package stream

import (
	"cmp"
	"context"
	"time"
)

// Broker is the way to one topic.
type Broker interface {
	// Join starts to read. Errors that need the user match model.ErrRefused.
	Join(ctx context.Context, m Membership) (Consumer, error)
}

// Membership says under which name a topic is read.
type Membership struct {
	// Group keeps the position, which starts at the oldest message. With no group
	// all of the topic is read, and no trace is left.
	Group string
	// Visiting is true if nothing will be read, so nothing need be fetched ahead.
	Visiting bool
}

// Consumer is one member of a group. It is for one goroutine at a time.
type Consumer interface {
	// Poll gathers messages until the delivery is full, the topic is newly drained, or
	// patience has passed. Their partitions stay with this consumer until the next
	// Commit, unless the broker loses touch with it: see Tenant.
	Poll(ctx context.Context, patience time.Duration) (Delivery, error)
	// Commit records, for some partitions or none, the first position that the
	// group still needs.
	Commit(ctx context.Context, positions map[int32]Position) error
	Close()
}

// The bounds of one Delivery.
const (
	PollTime     = 250 * time.Millisecond
	PollMessages = 50_000
	PollBytes    = 16 << 20
)

// Delivery is the outcome of one Poll.
type Delivery struct {
	// Messages of one partition are in their order. After a partition was lost, or
	// a connection, they start again from the last commit. They last until the next Poll.
	Messages []Message
	// Lost are the partitions that were taken away before Messages were read.
	Lost []int32
	// Drained is true once the consumer's partitions have given all that they held
	// when it joined.
	Drained bool
	// Shared is true if other consumers may have, or want, some of the partitions.
	Shared bool
	// Queued is true while the group waits for another member to finish a batch.
	Queued bool
	// Missed counts the messages after the group's position that the broker has
	// deleted, where it tells.
	Missed int64

	bytes int
}

// Add appends a message.
func (d *Delivery) Add(m Message) {
	d.Messages = append(d.Messages, m)
	d.bytes += m.Size()
}

// Full reports whether the delivery has reached a bound on its size.
func (d *Delivery) Full() bool { return len(d.Messages) >= PollMessages || d.bytes >= PollBytes }

// Message is one entry of a partition.
type Message struct {
	Partition int32
	// At is the position from which the message would be read again, and Next the
	// one to commit when it is done with.
	At, Next Position
	Key      []byte
	// Value is nil in a tombstone.
	Value []byte
	Time  time.Time
	// Only is passed on as source.Record.Only.
	Only []int
}

// Size is the length of the key and the value.
func (m *Message) Size() int { return len(m.Key) + len(m.Value) }

// Position is a place in a partition.
type Position struct {
	// Ledger is Pulsar's part of a partition, and 0 elsewhere.
	Ledger int64
	Offset int64
}

// Compare orders positions as they are read.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Ledger, other.Ledger), cmp.Compare(p.Offset, other.Offset))
}
