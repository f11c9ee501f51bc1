package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source/files"
)

// download reads one object, over as many connections as that takes.
type download struct {
	ctx    context.Context
	driver Driver
	object files.Object
	body   io.ReadCloser
	offset int64
	tries  attempts
	// end is io.EOF or the failure, once there is one.
	end error
}

func (d *download) Read(p []byte) (int, error) {
	for d.end == nil {
		n, err := d.readOnce(p)
		if n > 0 {
			d.tries = attempts{}
		}
		if err != nil {
			_ = d.Close() // The error that broke it says more.
			if err := d.tries.pause(d.ctx, err); err != nil {
				d.end = fmt.Errorf("reading %s at byte %d: %w", d.object.Name, d.offset, err)
			}
		}
		if n > 0 || len(p) == 0 {
			return n, nil
		}
	}
	return 0, d.end
}

// readOnce sets d.end at the object's true end. Any error is a failure.
func (d *download) readOnce(p []byte) (int, error) {
	if d.body == nil {
		body, err := d.driver.Get(d.ctx, d.object, d.offset)
		if errors.Is(err, fs.ErrNotExist) {
			return 0, ErrChanged
		}
		if err != nil {
			return 0, err
		}
		d.body = body
	}
	n, err := d.body.Read(p)
	d.offset += int64(n)
	size := d.object.Size
	switch {
	case size != files.UnknownSize && d.offset > size:
		return 0, ErrChanged
	case err != io.EOF:
		return n, err
	case d.offset < size:
		return n, fmt.Errorf("the server stopped short of its %d bytes", size)
	}
	d.end = io.EOF
	return n, nil
}

func (d *download) Close() error {
	if d.body == nil {
		return nil
	}
	body := d.body
	d.body = nil
	return body.Close()
}

// maxAttempts failures in a row take about three seconds.
const maxAttempts = 6

// attempts counts the failures since the last progress.
type attempts struct {
	failed int
	waits  *backoff.ExponentialBackOff
}

// pause waits before the next attempt, or returns the error to give up with.
func (a *attempts) pause(ctx context.Context, err error) error {
	a.failed++
	err = RefuseUntrusted(err)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, model.ErrRefused), errors.Is(err, ErrChanged), errors.Is(err, ErrUnversioned):
		return err
	case a.failed == maxAttempts:
		// The cause is not wrapped, so that no caller can take it for an end of file.
		return fmt.Errorf("gave up after %d attempts: %s", maxAttempts, err.Error())
	case a.waits == nil:
		a.waits = backoff.NewExponentialBackOff()
		a.waits.InitialInterval, a.waits.Multiplier = 100*time.Millisecond, 2
	}
	select {
	case <-time.After(a.waits.NextBackOff()):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
