package files

import (
	"slices"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
)

// columnOrder is the first header that a source skipped. Cells are then read by
// position, so a later file that has a column elsewhere would load it as another.
type columnOrder struct {
	file  string
	names []string
	// checked is the last header seen.
	checked *source.Header
}

func (o *columnOrder) check(chunk *source.Chunk) error {
	if chunk.Header == nil || chunk.Header == o.checked {
		return nil
	}
	o.checked = chunk.Header
	names := chunk.Header.Skipped
	if o.names == nil {
		o.file, o.names = chunk.File, names
	}
	if slices.Equal(names, o.names) || !slices.Equal(slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(o.names))) {
		return nil
	}
	return model.Refusef("%s has the columns of %s in another order, but they are read by position: give it a source of its own", chunk.File, o.file)
}
