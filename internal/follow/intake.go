package follow

import (
	"context"
	"time"

	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/stream"
)

// A backlog is loaded in batches as large as files, since sorted rows cost the
// graph far less, and the ends of edges need not be looked up.
const (
	maxBatchMessages = 8_000_000
	maxBatchBytes    = 1 << 30
	// maxPacedSeconds bounds a batch under a rate limit.
	maxPacedSeconds = 30
	// backlogPatience is how long a backlog may take to fill a delivery.
	backlogPatience = time.Second
)

// intake is the source of a feed's part of a batch: what was just polled, and the
// backlog behind it.
type intake struct {
	batch
	run  *run
	feed *feed
	// size is that of the whole batch.
	size *batchSize
	// log holds the messages, until it is known which of them have to wait.
	log journal
}

type batchSize struct{ messages, bytes int }

func (in *intake) Read(ctx context.Context, _ string, emit func(*source.Chunk) error) (source.Summary, error) {
	r, f := in.run, in.feed
	f.deferred = f.deferred && r.verticesDue()
	err := in.take(emit)
	for more := true; err == nil && more && !f.deferred && r.behind(f) && in.hasRoom(); more = f.delivery.Full() {
		f.patience = backlogPatience
		// If the broker fails now, what has come is written as far as the fence allows.
		if f.failure = r.poll(ctx, f); f.failure != nil {
			break
		}
		err = in.take(emit)
	}
	if err == nil && in.size.messages > 0 {
		// A partition's last owner must have stopped before the graph is even read.
		err = r.confirm(ctx)
	}
	return source.Summary{}, err
}

// hasRoom keeps batches small where other consumers may be waiting for a
// partition, or for a vertex.
func (in *intake) hasRoom() bool {
	rate := in.run.task.Rate
	return !in.run.shared() && in.size.messages < maxBatchMessages && in.size.bytes < maxBatchBytes &&
		(rate == 0 || float64(in.size.messages) < rate*maxPacedSeconds)
}

// take passes the feed's delivery on.
func (in *intake) take(emit func(*source.Chunk) error) error {
	r, f := in.run, in.feed
	messages := f.delivery.Messages
	for i := range messages {
		m := &messages[i]
		if i == len(messages)-1 || messages[i+1].Partition != m.Partition {
			f.next[m.Partition] = m.Next
		}
		if in.size.bytes += m.Size(); m.Time.After(r.newest) {
			r.newest = m.Time
		}
	}
	in.size.messages += len(messages)
	return f.topic.Emit(messages, func(chunk *source.Chunk) error {
		if chunk.Kept = in.log.add(chunk.Text); in.log.err != nil {
			return in.log.err
		}
		return emit(chunk)
	})
}

// progressOf shows the stages of a batch that is large enough to be waited for.
func (r *run) progressOf(size *batchSize) func(report.Progress) {
	if r.task.OnProgress == nil {
		return nil
	}
	return func(p report.Progress) {
		if size.messages <= stream.PollMessages {
			return
		}
		if p.Records += r.totals.Read; p.Stage == report.Reading {
			p.Done = r.bytes + int64(size.bytes)
		}
		r.task.OnProgress(p)
	}
}
