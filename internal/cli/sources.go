package cli

import (
	"context"
	"errors"
	"io"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/files"
	sources "github.com/idemgraph/idemgraph/internal/source/open"
	"github.com/idemgraph/idemgraph/internal/source/remote"
)

// An opener opens sources, and closes them together.
type opener struct {
	dir string
	// spool, if set, lets even a pipe be read more than once.
	spool  *files.Spool
	opened []io.Closer
}

func newRereadingOpener(dir string) *opener {
	spool := &files.Spool{Store: files.Local{Dir: dir}}
	return &opener{dir: dir, spool: spool, opened: []io.Closer{spool}}
}

func (o *opener) open(ctx context.Context, options source.Options) (source.Source, error) {
	if o.spool != nil && options.URL == "" && options.Query == "" && remote.Scheme(options.Path) == "" {
		return files.New(options, o.spool)
	}
	src, err := sources.Source(ctx, options, o.dir)
	if closer, ok := src.(io.Closer); ok && err == nil {
		o.opened = append(o.opened, closer)
	}
	return src, err
}

// Close closes every source that was opened.
func (o *opener) Close() (err error) {
	for _, closer := range o.opened {
		err = errors.Join(err, closer.Close())
	}
	return err
}
