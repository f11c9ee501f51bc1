// Package open picks the driver for a source. It links every driver, so only
// the command imports it.
package open

import (
	"context"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/files"
)

// Source returns the source that opts describe. Relative paths start at dir.
// It connects to nothing until it is used; close it if it is an io.Closer.
func Source(_ context.Context, opts source.Options, dir string) (source.Source, error) {
	return files.New(opts, files.Local{Dir: dir})
}
