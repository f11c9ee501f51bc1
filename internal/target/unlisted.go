package target

import (
	"fmt"

	"github.com/idemgraph/idemgraph/internal/model"
)

// UnlistedError ends a Scan that has visited every row within its reach, but
// knows of more. Get and Edges still find those by their keys, so a caller that
// can account for that many has seen the whole label. It matches model.ErrRefused.
type UnlistedError struct {
	Label string
	Rows  int
	// Cause says why, and names the cure.
	Cause string
}

func (e *UnlistedError) Error() string {
	return fmt.Sprintf("%d rows of %s could not be listed: %s", e.Rows, e.Label, e.Cause)
}

func (e *UnlistedError) Unwrap() error { return model.ErrRefused }
