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

// rereader opens sources that can be read more than once, even from a pipe.
type rereader struct {
	dir    string
	spool  *files.Spool
	opened []io.Closer
}

func newRereader(dir string) *rereader {
	return &rereader{dir: dir, spool: &files.Spool{Store: files.Local{Dir: dir}}}
}

func (r *rereader) open(ctx context.Context, options source.Options) (source.Source, error) {
	if options.URL == "" && options.Query == "" && remote.Scheme(options.Path) == "" {
		return files.New(options, r.spool)
	}
	src, err := sources.Source(ctx, options, r.dir)
	if closer, ok := src.(io.Closer); ok && err == nil {
		r.opened = append(r.opened, closer)
	}
	return src, err
}

// Close closes every source that was opened.
func (r *rereader) Close() error {
	err := r.spool.Close()
	for _, closer := range r.opened {
		err = errors.Join(err, closer.Close())
	}
	return err
}
