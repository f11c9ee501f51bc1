// Package files reads records from the files of a Store. It lists them, digests
// them, takes off their compression and chooses their format.
package files

import (
	"errors"

	"github.com/idemgraph/idemgraph/internal/source"
)

// New returns the source of the files that opts.Path names in store. It checks
// the options, and touches no file.
func New(opts source.Options, store Store) (source.Source, error) {
	return nil, errors.ErrUnsupported
}
