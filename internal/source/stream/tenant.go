package stream

import (
	"context"
	"time"
)

// Tenant is a Consumer whose broker gives its partitions to another once it has been
// silent for a time, even before the next Commit.
type Tenant interface {
	// Confirm fails unless the partitions of the last Poll will stay with the consumer
	// for some seconds more. Unlike its other methods, several goroutines may call it.
	Confirm(ctx context.Context) error
}

// ConfirmInterval is how often Confirm has to be called while a batch is written.
const ConfirmInterval = time.Second
