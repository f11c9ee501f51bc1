// Package kafka reads a topic of Apache Kafka.
package kafka

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source/remote"
	"github.com/idemgraph/idemgraph/internal/source/stream"
)

type broker struct {
	topic string
	// options are those that connect.
	options []kgo.Opt
	// mechanisms are the logins to try, if any.
	mechanisms []sasl.Mechanism
}

// New returns the way to kafka://USER:PASSWORD@HOST:PORT,HOST:PORT/TOPIC. The
// scheme kafka+ssl, or any TLS setting, turns TLS on.
func New(address remote.Address) (stream.Broker, error) {
	options := []kgo.Opt{
		kgo.SeedBrokers(address.Hosts("9092")...),
		kgo.ClientID("idemgraph"),
		kgo.DialTimeout(remote.DialTimeout),
		kgo.RetryTimeout(10 * time.Second),
		kgo.DisableClientMetrics(),
	}
	if address.Scheme != "kafka" || address.HasTLS() {
		config, err := address.TLSConfig()
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	mechanisms, err := mechanismsOf(address)
	if err != nil {
		return nil, err
	}
	return &broker{topic: address.Path, options: options, mechanisms: mechanisms}, nil
}

// reach runs probe with each login until one gets in, and returns its options. A
// broker hangs up on a mechanism that it does not have, and keeps a user's password
// for only some. One that was turned down is not then sent in the clear.
func (b *broker) reach(probe func([]kgo.Opt) error) ([]kgo.Opt, error) {
	if len(b.mechanisms) == 0 {
		return b.options, probe(b.options)
	}
	var denial, err error
	for _, mechanism := range b.mechanisms {
		if denial != nil && mechanism.Name() == "PLAIN" {
			break
		}
		options := append(slices.Clip(b.options), kgo.SASL(mechanism))
		if err = probe(options); errors.Is(err, kerr.SaslAuthenticationFailed) {
			denial = err
		} else if !errors.Is(err, kerr.UnsupportedSaslMechanism) {
			return options, err
		}
	}
	return nil, cmp.Or(denial, err)
}

// mechanismsOf returns those that suit the credentials, the safest first.
func mechanismsOf(address remote.Address) ([]sasl.Mechanism, error) {
	if address.Token != "" {
		return []sasl.Mechanism{oauth.Auth{Token: address.Token}.AsMechanism()}, nil
	}
	if address.User == "" {
		return nil, nil
	}
	salted := scram.Auth{User: address.User, Pass: address.Password}
	all := []sasl.Mechanism{
		salted.AsSha512Mechanism(), salted.AsSha256Mechanism(),
		plain.Auth{User: address.User, Pass: address.Password}.AsMechanism(),
	}
	if address.SASL == "" {
		return all, nil
	}
	for _, mechanism := range all {
		if strings.EqualFold(mechanism.Name(), address.SASL) {
			return []sasl.Mechanism{mechanism}, nil
		}
	}
	return nil, model.Refusef("%s: connect.sasl must be plain, scram-sha-256 or scram-sha-512, not %q", address, address.SASL)
}

func classify(err error) error {
	switch {
	case isAny(err, kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState):
		return model.Refusef("%w; check the user and the password, or the token, and connect.sasl", err)
	case isAny(err, kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed):
		return model.Refusef("%w; check that this user may read the topic, and name a `group` that it may use", err)
	case isAny(err, kerr.UnknownTopicOrPartition, kerr.InvalidTopicException):
		return model.Refusef("there is no such topic: check its name")
	case errors.Is(err, io.EOF):
		return errors.New("the broker hung up: it may be down, or want TLS (kafka+ssl://) or a login")
	}
	return err
}

func isAny(err error, kinds ...error) bool {
	return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}
