package files

import (
	"context"
	"errors"
	"io"
	"testing"
)

func TestSilentStdinYieldsToAnInterrupt(t *testing.T) {
	silent, _ := io.Pipe()
	ctx, cancel := context.WithCancel(t.Context())
	r, err := Local{Stdin: silent}.Open(ctx, Object{Key: stdinPath})
	if err != nil {
		t.Fatal(err)
	}
	cancel()
	if _, err := io.ReadAll(r); !errors.Is(err, context.Canceled) {
		t.Errorf("the read ended with %v", err)
	}
	if err := errors.Join(r.Close(), silent.Close()); err != nil {
		t.Error(err)
	}
}
