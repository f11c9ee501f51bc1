package follow

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/idemgraph/idemgraph/internal/source/stream"
)

// feed is one topic as it is being read.
type feed struct {
	topic *stream.Topic
	// source is its position among the job's sources.
	source     int
	membership stream.Membership
	// deferred keeps a topic of only edges unread until the vertices that were there
	// at the start are read, so that its messages need not wait for them.
	deferred bool
	// consumer is nil between leaving and joining.
	consumer stream.Consumer
	delivery stream.Delivery
	// patience is how long the next poll may gather.
	patience time.Duration
	// heard is when the broker last gave messages, or had none to give.
	heard time.Time
	// failure is how the broker broke off in the middle of a batch.
	failure error
	// missed counts the messages that the broker deleted unread, until that is reported.
	missed int64

	// next follows each partition's last message that has gone into a batch.
	next, committed map[int32]stream.Position

	// waiting is in the order of reading. limit bounds its length.
	waiting      []*waiter
	waitingBytes int
	limit        int
	// skipped has each partition's first message that should wait, but had no room.
	skipped map[int32]stream.Position
	// sheds is true when the waiting messages have seen every vertex and still fill
	// the room, so that the oldest have to make way.
	sheds bool
}

func (f *feed) join(ctx context.Context) error {
	consumer, err := f.topic.Join(ctx, f.membership)
	if err != nil {
		return err
	}
	f.consumer, f.heard = consumer, time.Now()
	f.next, f.committed, f.skipped = map[int32]stream.Position{}, map[int32]stream.Position{}, map[int32]stream.Position{}
	return nil
}

// leave forgets all that is not committed, since it will be read again.
func (f *feed) leave() {
	if f.consumer != nil {
		f.consumer.Close()
	}
	f.consumer, f.delivery, f.failure = nil, stream.Delivery{}, nil
	f.waiting, f.waitingBytes, f.skipped = nil, 0, nil
}

// forget leaves some partitions to their next owner.
func (f *feed) forget(partitions []int32) {
	for _, partition := range partitions {
		delete(f.next, partition)
		delete(f.committed, partition)
		delete(f.skipped, partition)
	}
	if len(partitions) > 0 {
		f.release(func(w *waiter) bool { return slices.Contains(partitions, w.message.Partition) })
	}
}

// release drops the waiting messages that are done with.
func (f *feed) release(done func(*waiter) bool) {
	f.waiting = slices.DeleteFunc(f.waiting, func(w *waiter) bool {
		if !done(w) {
			return false
		}
		f.waitingBytes -= w.message.Size()
		return true
	})
}

// commit moves each partition up to its first message that is not done with.
func (f *feed) commit(ctx context.Context) error {
	positions := maps.Clone(f.next)
	holdAt := func(partition int32, position stream.Position) {
		if position.Compare(positions[partition]) < 0 {
			positions[partition] = position
		}
	}
	for _, w := range f.waiting {
		holdAt(w.message.Partition, w.message.At)
	}
	for partition, position := range f.skipped {
		holdAt(partition, position)
	}
	maps.DeleteFunc(positions, func(partition int32, position stream.Position) bool { return f.committed[partition] == position })
	if err := f.consumer.Commit(ctx, positions); err != nil {
		return err
	}
	maps.Copy(f.committed, positions)
	return nil
}
