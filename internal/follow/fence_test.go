package follow

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/target"
)

// slowStager takes a minute to flush, and notes the calls that got through.
type slowStager struct {
	target.Target
	done []string
}

func (s *slowStager) Stage(context.Context, *extsort.Pool, *target.Batch) error {
	s.done = append(s.done, "stage")
	return nil
}

func (s *slowStager) Flush(ctx context.Context, _ int) error {
	err := target.Pause(ctx, time.Minute)
	if err == nil {
		s.done = append(s.done, "flush")
	}
	return err
}

func TestAFlushEndsWithTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		graph, lapse := new(slowStager), time.Now().Add(90*time.Second)
		stager := fence(graph, func(context.Context) error {
			if time.Now().After(lapse) {
				return errCutOff
			}
			return nil
		}).(target.Stager)
		for i, want := range []error{nil, errCutOff, errCutOff} {
			if err := errors.Join(stager.Stage(t.Context(), nil, nil), stager.Flush(t.Context(), target.AllPartitions)); !errors.Is(err, want) {
				t.Errorf("round %d: got %v, want %v", i, err, want)
			}
		}
		if want := []string{"stage", "flush", "stage"}; !slices.Equal(graph.done, want) {
			t.Errorf("the graph got %q, want %q", graph.done, want)
		}
	})
}
