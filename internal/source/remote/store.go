package remote

import (
	"context"
	"errors"
	"fmt"
	"io"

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
