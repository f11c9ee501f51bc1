package target

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/idemgraph/idemgraph/internal/model"
)

// DefaultPatience outlasts a NebulaGraph leader election at its shipped settings.
const DefaultPatience = 2 * time.Minute

// Retry tries a call again while its failure may pass. The zero value works.
type Retry struct {
	// Patience is how long after the first failure the last try may start.
	Patience time.Duration
	Logger   *slog.Logger
}

// Do runs call until it succeeds, fails for good, or patience runs out.
// unanswered is true if any try may still land.
func (r Retry) Do(ctx context.Context, call func() error) (unanswered bool, err error) {
	patience := cmp.Or(r.Patience, DefaultPatience)
	waits := backoff.NewExponentialBackOff()
	waits.InitialInterval, waits.MaxInterval = patience/2400, patience/40
	var deadline time.Time
	for {
		if err = call(); err == nil {
			return unanswered, nil
		}
		class := Classify(err)
		unanswered = unanswered || class == Unanswered
		switch {
		case ctx.Err() != nil:
			return true, context.Cause(ctx)
		case class != Transient && class != Unanswered:
			return unanswered, err
		case deadline.IsZero():
			deadline = time.Now().Add(patience)
			if r.Logger != nil {
				r.Logger.Warn("retrying", "timeout", patience.String(), "error", err)
			}
		case time.Now().After(deadline):
			return unanswered, fmt.Errorf("gave up after %v (see --timeout); running again continues: %w", patience, err)
		}
		if err := Pause(ctx, waits.NextBackOff()); err != nil {
			return unanswered, err
		}
	}
}

// Pause waits that long, or returns the cause that ends ctx sooner.
func Pause(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// WithRetry returns t with every call retried. A read that is retried may visit
// a row again. The optional interfaces of t are not passed on.
func WithRetry(t Target, r Retry) Target { return retrying{t, r} }

type retrying struct {
	Target
	retry Retry
}

func (t retrying) do(ctx context.Context, call func() error) error {
	_, err := t.retry.Do(ctx, call)
	return err
}

func (t retrying) Describe(ctx context.Context) (schema *model.Schema, err error) {
	err = t.do(ctx, func() error {
		schema, err = t.Target.Describe(ctx)
		return err
	})
	return schema, err
}

func (t retrying) Prepare(ctx context.Context, space model.Space, labels []*model.Label) error {
	return t.do(ctx, func() error { return t.Target.Prepare(ctx, space, labels) })
}

func (t retrying) Write(ctx context.Context, b *Batch) error {
	return t.do(ctx, func() error { return t.Target.Write(ctx, b) })
}

func (t retrying) Get(ctx context.Context, label *model.Label, keys []model.Key, visit Visit) error {
	return t.do(ctx, func() error { return t.Target.Get(ctx, label, keys, visit) })
}

func (t retrying) Edges(ctx context.Context, label *model.Label, ids []model.ID, side Side, visit Visit) error {
	return t.do(ctx, func() error { return t.Target.Edges(ctx, label, ids, side, visit) })
}

func (t retrying) Scan(ctx context.Context, label *model.Label, visit Visit) error {
	return t.do(ctx, func() error { return t.Target.Scan(ctx, label, visit) })
}

func (t retrying) Empty(ctx context.Context, label *model.Label) (empty bool, err error) {
	err = t.do(ctx, func() error {
		empty, err = t.Target.Empty(ctx, label)
		return err
	})
	return empty, err
}
