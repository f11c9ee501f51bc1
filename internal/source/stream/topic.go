package stream

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/remote"
)

const (
	defaultWait = 24 * time.Hour
	// StallTimeout is how long a topic that is not drained may give nothing. It
	// outlasts the broker's wait for a consumer that was killed.
	StallTimeout = 40 * time.Second
)

// ErrStalled is the failure after StallTimeout.
var ErrStalled = fmt.Errorf("the broker has sent nothing for %v, though messages are left; running again continues", StallTimeout)

// Topic is the source of a topic's messages. As a source.Source it gives all
// that the broker still has and moves no position, which suits a plan or a check.
type Topic struct {
	Broker
	// Name is the URL with no secret.
	Name string
	// Group is the one that the job names, if any.
	Group string
	// Wait is how long a message's edge waits for its vertex.
	Wait time.Duration

	format format
}

// BrokerMaker returns the way to the topic at an address, and connects to nothing.
type BrokerMaker func(remote.Address) (Broker, error)

// Open returns the topic at opts.URL.
func Open(opts source.Options, dir string, newBroker BrokerMaker) (*Topic, error) {
	address, err := remote.Parse(opts.URL, opts.Connect, dir)
	if err != nil {
		return nil, err
	}
	switch {
	case address.Path == "" || address.Host == "" || strings.Contains(address.Path, "?"):
		return nil, model.Refusef("write a topic's URL as %s://HOST:PORT/TOPIC, and its settings under `group` and `connect`", address.Scheme)
	case opts.Query != "" || opts.Cursor != "":
		return nil, model.Refusef("%s: query and cursor are for databases; a topic's position is kept by its broker", address)
	case opts.Format != "" && !strings.HasPrefix(strings.ToLower(opts.Format), "json"):
		return nil, model.Refusef("%s: messages have to be JSON, not %s", address, opts.Format)
	}
	t := &Topic{Name: address.String(), Group: opts.Group, Wait: defaultWait, format: format{
		nulls: opts.Nulls, keyField: opts.MessageKey, tombstoneField: cmp.Or(opts.MessageKey, opts.KeyField),
	}}
	if opts.Wait != "" {
		if t.Wait, err = time.ParseDuration(opts.Wait); err != nil || t.Wait < 0 {
			return nil, model.Refusef("%s: wait must be a time such as 30m or 72h, not %q", address, opts.Wait)
		}
	}
	t.Broker, err = newBroker(address)
	return t, err
}

// Digest implements source.Source. Only reading shows what a topic holds.
func (t *Topic) Digest(context.Context) (string, error) { return "", nil }

// Read implements source.Source.
func (t *Topic) Read(ctx context.Context, _ string, emit func(*source.Chunk) error) (source.Summary, error) {
	consumer, err := t.Join(ctx, Membership{})
	if err != nil {
		return source.Summary{}, t.Explain(ctx, err)
	}
	defer consumer.Close()
	for heard := time.Now(); time.Since(heard) < StallTimeout; {
		delivery, err := consumer.Poll(ctx, PollTime)
		if err != nil {
			return source.Summary{}, t.Explain(ctx, err)
		}
		if err := t.Emit(delivery.Messages, emit); err != nil || delivery.Drained {
			return source.Summary{}, err
		}
		if len(delivery.Messages) > 0 {
			heard = time.Now()
		}
	}
	return source.Summary{}, t.Explain(ctx, ErrStalled)
}

// Explain names the topic in an error of its broker.
func (t *Topic) Explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%s: %w", t.Name, remote.RefuseUntrusted(err))
}

// Place names a message's partition, as Chunk.File does. Record.Line is the offset.
func (t *Topic) Place(m *Message) string {
	if m.At.Ledger != 0 {
		return fmt.Sprintf("%s[%d]:%d", t.Name, m.Partition, m.At.Ledger)
	}
	return fmt.Sprintf("%s[%d]", t.Name, m.Partition)
}
