package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/cenkalti/backoff/v5"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/files"
)

// Driver is one kind of file server. Its methods may be called concurrently. A
// call is made again unless its error is a refusal, ErrChanged or ErrUnversioned.
type Driver interface {
	// Find returns the objects that a path or a glob names, or none.
	Find(ctx context.Context, pattern string) ([]files.Object, error)
	// Get reads the object from offset, and fails with ErrChanged unless it is
	// still the version that Find gave.
	Get(ctx context.Context, object files.Object, offset int64) (io.ReadCloser, error)
	io.Closer
}

var (
	// ErrChanged means that an object is no longer what it was when it was listed.
	ErrChanged = errors.New("it changed while it was being read; run again")
	// ErrUnversioned means that the server cannot tell whether it is.
	ErrUnversioned = errors.New("the download broke, and the server names no version to continue on; run again")
)

// Store is the files.Store of a Driver.
type Store struct {
	driver Driver
	// pattern is what to find, and name what to call it.
	pattern, name string
}

// NewStore returns the store that holds what the driver finds for pattern. name
// stands for the pattern in messages.
func NewStore(driver Driver, pattern, name string) *Store {
	return &Store{driver: driver, pattern: pattern, name: name}
}

// StoreMaker returns the store at an address, and connects to nothing.
type StoreMaker func(Address) (*Store, error)

// Open returns the source of the files at the URL in opts.Path. It is an io.Closer.
func Open(opts source.Options, dir string, newStore StoreMaker) (source.Source, error) {
	address, err := Parse(opts.Path, opts.Connect, dir)
	if err != nil {
		return nil, err
	}
	store, err := newStore(address)
	if err != nil {
		return nil, err
	}
	opts.Path = store.name
	set, err := files.New(opts, store)
	if err != nil {
		return nil, err
	}
	return struct {
		*files.Set
		io.Closer
	}{set, store}, nil
}

// List implements files.Store. The pattern is the one that NewStore was given.
func (s *Store) List(ctx context.Context, _ string) ([]files.Object, error) {
	var tries attempts
	for {
		objects, err := s.driver.Find(ctx, s.pattern)
		if err == nil {
			return objects, nil
		}
		if err := tries.pause(ctx, err); err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
	}
}

// Open implements files.Store. A download that breaks goes on where it stopped.
func (s *Store) Open(ctx context.Context, object files.Object) (io.ReadCloser, error) {
	return &download{ctx: ctx, driver: s.driver, object: object}, nil
}

// Close ends the store's connections.
func (s *Store) Close() error { return s.driver.Close() }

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

const globCharacters = `*?[{\`

var errBadGlob = model.Refusef(`the glob is malformed: close each [ and {, or put \ before it`)

// FindKeys is Driver.Find for a bucket. stat fails with fs.ErrNotExist for an
// absent key. list visits the objects under a prefix, and may leave out those
// with a further slash unless deep is true. An object that has the pattern as
// its very name wins over the pattern's meaning as a glob.
func FindKeys(
	pattern string,
	stat func(key string) (files.Object, error),
	list func(prefix string, deep bool, visit func(files.Object)) error,
) ([]files.Object, error) {
	if pattern == "" || strings.HasSuffix(pattern, "/") {
		return nil, refuseFolder(pattern)
	}
	object, err := stat(pattern)
	wild := strings.IndexAny(pattern, globCharacters)
	switch {
	case err == nil:
		return []files.Object{object}, nil
	case wild < 0 && errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case wild < 0:
		return nil, err
	case !doublestar.ValidatePattern(pattern):
		return nil, errBadGlob
	}
	var objects []files.Object
	deep := strings.Contains(pattern[wild:], "/") || strings.Contains(pattern, "**")
	err = list(pattern[:wild], deep, func(object files.Object) {
		if !strings.HasSuffix(object.Key, "/") && doublestar.MatchUnvalidated(pattern, object.Key) && !hidden(pattern, object.Key) {
			objects = append(objects, object)
		}
	})
	return objects, err
}

// hidden reports whether a part of key starts with a dot that only a wildcard matches.
func hidden(pattern, key string) bool {
	for part := range strings.SplitSeq(key, "/") {
		if strings.HasPrefix(part, ".") && !slices.ContainsFunc(strings.Split(pattern, "/"), func(spelt string) bool {
			return strings.HasPrefix(spelt, ".") && doublestar.MatchUnvalidated(spelt, part)
		}) {
			return true
		}
	}
	return false
}

func refuseFolder(folder string) error {
	return model.Refusef("it is a folder: name its files with a glob, such as %s", path.Join(folder, "*.csv"))
}
