package pulsar

import (
	"context"
	"maps"
	"strings"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/cenkalti/backoff/v5"
)

// roster says which process should read each partition. It is a Failover subscription
// beside the group's own, whose messages are not read: the broker moves those at any
// time, without waiting for their last reader.
type roster struct {
	mu sync.Mutex
	// seats has all partitions. Each is this process's until the broker says otherwise.
	seats map[int32]seat
}

type seat struct {
	topic string
	mine  bool
}

func newRoster(partitions []string) *roster {
	r := &roster{seats: map[int32]seat{}}
	for i, topic := range partitions {
		r.seats[int32(i)] = seat{topic, true}
	}
	return r
}

// enter tells the group's other processes of this one.
func (r *roster) enter(ctx context.Context, client pulsar.Client, topic, group string) error {
	options := pulsar.ConsumerOptions{
		Topic:                       topic,
		SubscriptionName:            group + "-roster",
		Type:                        pulsar.Failover,
		SubscriptionMode:            pulsar.NonDurable,
		SubscriptionInitialPosition: pulsar.SubscriptionPositionLatest,
		ReceiverQueueSize:           1,
		EventListener:               r,
	}
	_, err := backoff.Retry(ctx, func() (pulsar.Consumer, error) {
		subscription, err := client.Subscribe(options)
		// It is fenced while the broker removes it, after the last process has left.
		if err != nil && !strings.Contains(err.Error(), "Subscription is fenced") {
			err = backoff.Permanent(err)
		}
		return subscription, err
	}, backoff.WithMaxElapsedTime(operationTimeout))
	return err
}

// BecameActive implements pulsar.ConsumerEventListener.
func (r *roster) BecameActive(_ pulsar.Consumer, topic string, partition int32) {
	r.set(partition, seat{topic, true})
}

// BecameInactive implements pulsar.ConsumerEventListener.
func (r *roster) BecameInactive(_ pulsar.Consumer, topic string, partition int32) {
	r.set(partition, seat{topic, false})
}

func (r *roster) set(partition int32, s seat) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seats[partition] = s
}

func (r *roster) snapshot() map[int32]seat {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.seats)
}

// shared reports whether any partition is another process's.
func (r *roster) shared() bool {
	for _, s := range r.snapshot() {
		if !s.mine {
			return true
		}
	}
	return false
}
