package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
)

// Spool is a Store whose objects can all be read again: those that its inner
// store gives only once are copied to temporary files, which Close removes. It is
// for one goroutine at a time.
type Spool struct {
	Store
	// copies has the path of each object's copy, by key.
	copies map[string]string
}

// Open implements Store.
func (s *Spool) Open(ctx context.Context, object Object) (io.ReadCloser, error) {
	if !object.Once {
		return s.Store.Open(ctx, object)
	}
	if s.copies[object.Key] == "" {
		if err := s.copy(ctx, object); err != nil {
			return nil, fmt.Errorf("keeping a copy of %s: %w", object.Name, err)
		}
	}
	return os.Open(s.copies[object.Key])
}

func (s *Spool) copy(ctx context.Context, object Object) error {
	body, err := s.Store.Open(ctx, object)
	if err != nil {
		return err
	}
	defer closeRead(body)
	file, err := os.CreateTemp("", "idemgraph-spool-")
	if err != nil {
		return err
	}
	_, err = io.Copy(file, body)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	if s.copies == nil {
		s.copies = map[string]string{}
	}
	s.copies[object.Key] = file.Name()
	return nil
}

// Close removes the copies.
func (s *Spool) Close() (err error) {
	for _, path := range s.copies {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}
