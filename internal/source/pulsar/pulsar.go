// Package pulsar reads a topic of Apache Pulsar.
package pulsar

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/auth"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source/remote"
	"github.com/idemgraph/idemgraph/internal/source/stream"
)

const operationTimeout = 15 * time.Second

type broker struct {
	address remote.Address
	topic   string
}

// New returns the way to pulsar://HOST:PORT/TENANT/NAMESPACE/TOPIC, where the
// tenant and the namespace may be left out. The scheme pulsar+ssl, or any TLS
// setting, turns TLS on.
func New(address remote.Address) (stream.Broker, error) {
	switch strings.Count(address.Path, "/") {
	case 0:
		return &broker{address, "persistent://public/default/" + address.Path}, nil
	case 2:
		return &broker{address, "persistent://" + address.Path}, nil
	}
	return nil, model.Refusef("%s: the path must be TOPIC or TENANT/NAMESPACE/TOPIC", address)
}

func (b *broker) clientOptions() (pulsar.ClientOptions, error) {
	a := b.address
	options := pulsar.ClientOptions{
		URL:               "pulsar://" + strings.Join(a.Hosts("6650"), ","),
		ConnectionTimeout: remote.DialTimeout,
		OperationTimeout:  operationTimeout,
		MetricsRegisterer: prometheus.NewRegistry(),
	}
	key, err := a.KeyData()
	if err != nil {
		return options, err
	}
	if a.Scheme != "pulsar" || a.HasTLS() {
		options.URL = "pulsar+ssl://" + strings.Join(a.Hosts("6651"), ",")
		if options.TLSConfig, err = a.TLSConfig(); err != nil {
			return options, err
		}
	}
	switch {
	case a.Token != "":
		options.Authentication = pulsar.NewAuthenticationToken(a.Token)
	case a.User != "":
		options.Authentication, err = pulsar.NewAuthenticationBasic(a.User, a.Password)
	case key != nil:
		options.Authentication, err = auth.NewAuthenticationOAuth2WithParams(map[string]string{
			auth.ConfigParamType: auth.ConfigParamTypeClientCredentials, auth.ConfigParamKeyFile: "data://" + string(key),
			auth.ConfigParamAudience: a.Audience,
		})
	case a.TLS.Cert != "":
		options.Authentication = pulsar.NewAuthenticationTLS(a.TLS.Cert, a.TLS.Key)
	}
	if err != nil {
		return options, unusable(err)
	}
	return options, nil
}

// unusable words a failure to get credentials, perhaps from an OAuth 2 server.
func unusable(err error) error {
	if _, unreachable := errors.AsType[*net.OpError](err); unreachable {
		return err
	}
	return model.Refusef("%w; check the address and the credentials", err)
}

// Join implements stream.Broker.
func (b *broker) Join(ctx context.Context, m stream.Membership) (stream.Consumer, error) {
	options, err := b.clientOptions()
	if err != nil {
		return nil, err
	}
	ctx, deny := context.WithCancelCause(ctx)
	defer deny(nil)
	options.Logger = log.NewLoggerWithSlog(slog.New(denialWatch{deny}))
	c := newConsumer(m)
	if c.client, err = pulsar.NewClient(options); err != nil {
		return nil, unusable(err)
	}
	err = await(ctx, func() error {
		// The client would only log that it got no token, and try until its timeout.
		if login, ok := options.Authentication.(auth.Provider); ok {
			if _, err := login.GetData(); err != nil {
				return unusable(err)
			}
		}
		partitions, err := c.client.TopicPartitions(b.topic)
		if err != nil {
			return err
		}
		// Asking for all partitions first has the broker drop a dead owner, who would
		// otherwise stay on the roster for up to a minute.
		c.roster = newRoster(partitions)
		if err := c.claimSeats(ctx); err != nil || m.Group == "" {
			return err
		}
		return c.roster.enter(ctx, c.client, b.topic, m.Group)
	})
	if err != nil {
		go c.client.Close()
		return nil, classify(err)
	}
	return c, nil
}

func newConsumer(m stream.Membership) *consumer {
	c := &consumer{inbox: newInbox(), lease: stream.Lease{Term: leaseTime, Timeout: confirmTimeout}, connected: context.Background()}
	c.claims.Store(new(claims))
	c.options = pulsar.ConsumerOptions{
		SubscriptionName:            cmp.Or(m.Group, "idemgraph-"+rand.Text()),
		SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest,
		Type:                        pulsar.Exclusive,
		ReadCompacted:               true,
		AckWithResponse:             true,
		// Acknowledgements are few, and grouping them costs a lock for each message.
		AckGroupingOptions: &pulsar.AckGroupingOptions{MaxSize: 1},
		MessageChannel:     c.inbox.messages,
		Interceptors:       pulsar.ConsumerInterceptors{c.inbox},
	}
	if m.Visiting {
		c.options.SubscriptionInitialPosition = pulsar.SubscriptionPositionLatest
	}
	if m.Group == "" {
		c.options.SubscriptionMode = pulsar.NonDurable
	} else {
		c.connected = stayDropped(&c.options)
	}
	return c
}

// await stops waiting for a call of the client, which takes no context.
func await(ctx context.Context, call func() error) error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// isTaken reports whether a subscription failed only because another consumer has it.
func isTaken(err error) bool {
	return err != nil && strings.Contains(err.Error(), "Exclusive consumer is already connected")
}

// classify goes by the text, which is all that the client keeps of the broker's errors.
func classify(err error) error {
	switch text := err.Error(); {
	case strings.Contains(text, "Subscription is of different type"):
		return model.Refusef("another program reads this subscription: stop it, or name another `group`")
	case strings.Contains(text, "TopicNotFound"), strings.Contains(text, "Namespace not found"):
		return model.Refusef("there is no such topic: check its name")
	case strings.Contains(text, "AuthenticationError"), strings.Contains(text, "AuthorizationError"):
		return model.Refusef("%w; check the credentials, and that they may consume this topic", err)
	case strings.Contains(text, "connection error"):
		return errors.New("the broker did not answer, or hung up: it may be down, or want TLS (pulsar+ssl://) or another client certificate")
	}
	return err
}
