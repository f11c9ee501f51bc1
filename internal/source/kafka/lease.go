package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/idemgraph/idemgraph/internal/source/stream"
)

// With stream.ConfirmInterval, these add up to less than sessionTimeout. So a consumer
// stops writing before the broker may replace it.
const (
	// leaseTime is how long an answered heartbeat is relied on, from its sending.
	leaseTime      = time.Second
	confirmTimeout = 6 * time.Second
)

// lease is the outcome of the last heartbeat that Confirm sent.
type lease struct {
	sync.Mutex
	sent time.Time
	// lapse is why it was not renewed. That is final, since the batch is given up.
	lapse error
}

var _ stream.Tenant = (*consumer)(nil)

// Confirm implements stream.Tenant. The client sends heartbeats too, but does not
// tell how they fare while a batch holds its callbacks up.
func (c *consumer) Confirm(ctx context.Context) error {
	c.lease.Lock()
	defer c.lease.Unlock()
	if c.holds.Load() && c.lease.lapse == nil && time.Since(c.lease.sent) > leaseTime {
		c.lease.sent = time.Now()
		c.lease.lapse = c.heartbeat(ctx)
	}
	return c.lease.lapse
}

func (c *consumer) heartbeat(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group = c.group
	request.MemberID, request.Generation = c.client.GroupMetadata()
	response, err := request.RequestWith(ctx, c.client)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	switch {
	case errors.Is(err, kerr.RebalanceInProgress):
		return nil // The group waits for this member's batch.
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the broker did not answer in %v", confirmTimeout)
	case isAny(err, kerr.UnknownMemberID, kerr.IllegalGeneration):
		return errors.New("the broker has taken this process for dead")
	}
	return classify(err)
}
