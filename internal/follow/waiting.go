package follow

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/stream"
)

// A topic's waiting messages are kept in memory up to these limits. Any more stay
// with the broker, and are read again when the topics are drained.
const (
	maxWaiting      = 100_000
	maxWaitingBytes = 32 << 20
)

// waiter is a message with an edge whose vertex has not come yet.
type waiter struct {
	message stream.Message
	reason  string
	since   time.Time
	// parts are the facts of the message that may dangle, and that no later message
	// has replaced. Trying any other again would bring an old value back.
	parts []part
}

type part struct {
	// position is among the message's facts.
	position int
	subject  subject
}

// subject is a hash of a mapping and one of its keys.
type subject = xxh3.Uint128

func (w *waiter) retry() stream.Message {
	m := w.message
	m.Only = make([]int, len(w.parts))
	for i, p := range w.parts {
		m.Only[i] = p.position
	}
	return m
}

// admit makes waiters of the feed's dangling messages, and takes from every waiter
// what the messages after it have replaced.
func (r *run) admit(f *feed, log *journal, early *dangling) error {
	f.sheds = f.sheds && !r.shared()
	if early.count == 0 && len(f.waiting) == 0 {
		return nil
	}
	if err := r.mapper.Bind(f.source, &source.Chunk{File: f.topic.Name}); err != nil {
		return err
	}
	for messages := log.nextPage(); len(messages) > 0; messages = log.nextPage() {
		if err := r.admitSome(f, messages, early); err != nil {
			return err
		}
	}
	return log.err
}

func (r *run) admitSome(f *feed, messages []byte, early *dangling) error {
	// These messages are numbered from 1, and earlier ones are 0.
	number := 0
	numbers := map[*waiter]int{}
	lastWord := map[subject]int{}
	var buffer []byte
	err := f.topic.Decode(messages, func(m *stream.Message, record *source.Record) error {
		facts, err := r.mapper.Map(record)
		number++
		reason, waits := early.take(f.topic, m)
		var parts []part
		for i := range facts {
			fact := &facts[i]
			if fact.Status != mapping.Put && fact.Status != mapping.Delete {
				continue
			}
			buffer = model.AppendKey(binary.AppendUvarint(buffer[:0], uint64(fact.Rule.Index)), fact.Key)
			p := part{position: i, subject: xxh3.Hash128(buffer)}
			// Under `latest` the engine tells which is newer.
			if len(fact.Rule.Latest) == 0 || record.Tombstone {
				lastWord[p.subject] = number
			}
			if waits && mayDangle(fact) {
				parts = append(parts, p)
			}
		}
		if waits {
			r.totals.count(f.source, awaiting)
			numbers[f.hold(m, reason, parts)] = number
		}
		return err
	})
	f.release(func(w *waiter) bool {
		w.parts = slices.DeleteFunc(w.parts, func(p part) bool { return lastWord[p.subject] > numbers[w] })
		if len(w.parts) == 0 {
			r.totals.count(f.source, report.Records{Read: 1, Duplicates: 1})
		}
		return len(w.parts) == 0
	})
	if excess := len(f.waiting) - f.limit; f.sheds {
		r.giveUp(f, func(*waiter) bool {
			excess--
			return excess >= 0 || f.waitingBytes > maxWaitingBytes
		}, "; too many messages wait, so it is not tried again")
	}
	return err
}

func mayDangle(fact *mapping.Fact) bool {
	return fact.Status == mapping.Put && (fact.Rule.Role == mapping.Edge || fact.Rule.Write == mapping.Update || len(fact.Links)+len(fact.Children) > 0)
}

// crowded reports whether the waiters take more than that share of their room.
func (f *feed) crowded(share float64) bool {
	return float64(len(f.waiting)) > share*float64(f.limit) || float64(f.waitingBytes) > share*maxWaitingBytes
}

// hold keeps a message. With no room it keeps only the place, and returns nil.
func (f *feed) hold(m *stream.Message, reason string, parts []part) *waiter {
	if f.crowded(1) && !f.sheds {
		if _, ok := f.skipped[m.Partition]; !ok {
			f.skipped[m.Partition] = m.At
		}
		return nil
	}
	w := &waiter{message: *m, reason: reason, since: time.Now(), parts: parts}
	// Otherwise they would keep a whole page in memory.
	w.message.Key, w.message.Value = bytes.Clone(m.Key), bytes.Clone(m.Value)
	f.waiting, f.waitingBytes = append(f.waiting, w), f.waitingBytes+m.Size()
	return w
}

// reread sends each feed that had to skip messages back to its last commit, now
// that it has caught up, and reports whether any went. One that has no room yet
// stays while other consumers may bring the vertices.
func (r *run) reread() (went bool) {
	shared := r.shared()
	for _, f := range r.feeds {
		full := f.crowded(0.5)
		f.sheds = full && !shared && (f.sheds || len(f.skipped) > 0)
		if len(f.skipped) > 0 && (!full || f.sheds) {
			r.log.Info("reading again the edges that came before their vertices", "topic", f.topic.Name)
			f.leave()
			went = true
		}
	}
	return went
}

// shared reports whether other consumers may have some of the partitions.
func (r *run) shared() bool {
	return slices.ContainsFunc(r.feeds, func(f *feed) bool { return f.delivery.Shared })
}

// expire gives up on the messages that have waited long enough. A consumer that is
// alone and has caught up has seen every vertex so far, and goes by a message's
// age. Others cannot tell, and go by how long they have had it.
func (r *run) expire() {
	shared, now := r.shared(), time.Now()
	for _, f := range r.feeds {
		r.giveUp(f, func(w *waiter) bool {
			return now.Sub(w.since) >= f.topic.Wait || !shared && now.Sub(w.message.Time) >= f.topic.Wait
		}, "; it has waited for "+f.topic.Wait.String()+" (see `wait`), and is not tried again")
	}
}

// giveUp makes rejects of the chosen waiters, oldest first.
func (r *run) giveUp(f *feed, chosen func(*waiter) bool, remark string) {
	f.release(func(w *waiter) bool {
		if !chosen(w) {
			return false
		}
		r.totals.count(f.source, report.Records{Read: 1, Rejected: 1})
		r.totals.Dangling++
		r.rejects.add(report.Reject{
			Source: f.topic.Place(&w.message), Line: w.message.At.Offset,
			Reason: w.reason + remark, Text: string(w.message.Value), Dangling: true,
		})
		return true
	})
}
