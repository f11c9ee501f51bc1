package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/idemgraph/idemgraph/internal/source/stream"
)

// With stream.ConfirmInterval, these add up to less than sessionTimeout. So a consumer
// stops writing before the broker may replace it.
const (
	leaseTime      = time.Second
	confirmTimeout = 6 * time.Second
)

var _ stream.Tenant = (*consumer)(nil)

// Confirm implements stream.Tenant. The client sends heartbeats too, but does not
// tell how they fare while a batch holds its callbacks up.
func (c *consumer) Confirm(ctx context.Context) error {
	if !c.holds.Load() {
		return nil
	}
	return c.lease.Renew(ctx, c.heartbeat)
}

func (c *consumer) heartbeat(ctx context.Context) error {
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
	case isAny(err, kerr.UnknownMemberID, kerr.IllegalGeneration):
		return errors.New("the broker has taken this process for dead")
	}
	return classify(err)
}
