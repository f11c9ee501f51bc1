package stream

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestALateAnswerEndsTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lease := Lease{Term: time.Second, Timeout: 5 * time.Second}
		var sent, held []int
		for i, delay := range []time.Duration{0, 0, 2 * time.Second, time.Minute, 0} {
			err := lease.Renew(t.Context(), func(context.Context) error {
				sent = append(sent, i)
				time.Sleep(delay)
				return nil
			})
			if err == nil {
				held = append(held, i)
			}
			time.Sleep(600 * time.Millisecond)
		}
		if !slices.Equal(sent, []int{0, 2, 3}) || !slices.Equal(held, []int{0, 1, 2}) {
			t.Errorf("heartbeats went out in rounds %v, and the lease held in %v", sent, held)
		}
	})
}
