package kafka

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/idemgraph/idemgraph/internal/follow/followtest"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
	"github.com/idemgraph/idemgraph/internal/source/sourcetest"
	"github.com/idemgraph/idemgraph/internal/source/stream"
)

func produce(t *testing.T, client *kgo.Client, topic string, messages ...followtest.Message) {
	records := make([]*kgo.Record, len(messages))
	for i, m := range messages {
		if records[i] = (&kgo.Record{Topic: topic, Key: []byte(m.Key)}); m.Value != "" {
			records[i].Value = []byte(m.Value)
		}
	}
	servertest.Must(t, client.ProduceSync(t.Context(), records...).FirstErr())
}

func pollUntil(t *testing.T, consumer stream.Consumer, what string, done func(stream.Delivery) bool) {
	t.Helper()
	for start := time.Now(); time.Since(start) < time.Minute; {
		delivery, err := consumer.Poll(t.Context(), stream.PollTime)
		if servertest.Must(t, err); done(delivery) {
			return
		}
	}
	t.Fatalf("the consumer never %s", what)
}

// token is an unsigned JSON web token that is good for so long.
func token(life time.Duration) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"none"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":"reader","exp":%d}`, time.Now().Add(life).Unix())) + "."
}

func TestKafka(t *testing.T) {
	server := servertest.StartKafka(t)
	port, certificate := server.Port, server.Certificate
	connect := func(options ...kgo.Opt) *kgo.Client {
		client, err := kgo.NewClient(append(options, kgo.SeedBrokers("127.0.0.1:"+port), kgo.MetadataMinAge(100*time.Millisecond))...)
		servertest.Must(t, err)
		t.Cleanup(client.Close)
		return client
	}
	client := connect()
	admin := kadm.NewClient(client)

	b := followtest.Broker{
		New: New, URL: "kafka://127.0.0.1:" + port + "/",
		Create: func(t *testing.T, topic string, partitions int) {
			_, err := admin.CreateTopic(t.Context(), int32(partitions), 1, nil, topic)
			servertest.Must(t, err)
			// The broker learns of the topic a little after the controller has made it.
			for tries := 0; tries < 200; tries++ {
				if ends, err := admin.ListEndOffsets(t.Context(), topic); err == nil && ends.Error() == nil {
					return
				}
				time.Sleep(50 * time.Millisecond)
			}
		},
		Produce: func(t *testing.T, topic string, messages ...followtest.Message) {
			produce(t, client, topic, messages...)
		},
	}
	followtest.Run(t, b, followtest.Tests{
		"severed": func(t *testing.T, topic string) { testCutOff(t, b, topic, false) },
		"healed":  func(t *testing.T, topic string) { testCutOff(t, b, topic, true) },
	})
	t.Run("Long", func(t *testing.T) { followtest.RunLong(t, b) })

	t.Run("Logins", func(t *testing.T) {
		b.Create(t, "secure", 1)
		b.Produce(t, "secure", followtest.Message{Value: `{"id":1}`})
		secure, mutual := "kafka+ssl://127.0.0.1:"+server.SecurePort+"/secure", "kafka://127.0.0.1:"+server.MutualPort+"/secure"
		trust := certificate.Trusting()
		open := func(opts source.Options) (source.Source, error) { return stream.Open(opts, "", New) }
		sourcetest.CheckLogins(t, open, "0 {id:1}", []sourcetest.Login{
			{Name: "SHA512", URL: secure, Connect: source.Connect{User: "strong", Password: "secret", TLS: trust}},
			{Name: "SHA256", URL: secure, Connect: source.Connect{User: "salted", Password: "secret", TLS: trust}},
			{Name: "Plain", URL: secure, Connect: source.Connect{User: "simple", Password: "secret", SASL: "plain", TLS: trust}},
			{Name: "Token", URL: secure, Connect: source.Connect{Token: token(time.Hour), TLS: trust}},
			{Name: "Certificate", URL: mutual, Connect: source.Connect{TLS: certificate.Presenting()}},
			{Name: "WrongPassword", URL: secure, Connect: source.Connect{User: "salted", Password: "guessed", TLS: trust}, Refusal: "check the user"},
			{Name: "OldToken", URL: secure, Connect: source.Connect{Token: token(-time.Hour), TLS: trust}, Refusal: "token"},
			{Name: "NoCertificate", URL: mutual, Connect: source.Connect{TLS: trust}, Refusal: "connect.tls.cert"},
			{Name: "UnknownAuthority", URL: secure, Connect: source.Connect{User: "salted", Password: "secret"}, Refusal: "connect.tls.ca"},
		}...)
	})
	t.Run("DeletedBeforeRead", func(t *testing.T) {
		b.Create(t, "brief", 1)
		b.Produce(t, "brief", followtest.Person("a", 1, ""))
		g := b.NewGraph(t, "brief")
		g.Apply(t)
		b.Produce(t, "brief", followtest.Person("b", 1, ""), followtest.Person("c", 1, ""), followtest.Person("d", 1, ""))
		_, err := admin.DeleteRecords(t.Context(), kadm.OffsetsList{{Topic: "brief", At: 3}}.Offsets())
		servertest.Must(t, err)
		if warnings := g.Apply(t).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "deleted up to 2 messages") {
			t.Errorf("the warnings are %q", warnings)
		}
		g.Expect(t, "Person[a 1]", "Person[d 1]")
	})
	t.Run("NewcomerWaitsForTheBatch", func(t *testing.T) {
		b.Create(t, "busy", 1)
		b.Produce(t, "busy", followtest.Person("a", 1, ""))
		topic, err := stream.Open(source.Options{URL: b.URL + "busy"}, "", New)
		servertest.Must(t, err)
		join := func() stream.Consumer {
			consumer, err := topic.Join(t.Context(), stream.Membership{Group: "one"})
			servertest.Must(t, err)
			t.Cleanup(consumer.Close)
			return consumer
		}
		first := join()
		pollUntil(t, first, "gets the message", func(d stream.Delivery) bool { return len(d.Messages) == 1 })
		second := join()
		pollUntil(t, second, "is queued", func(d stream.Delivery) bool { return d.Queued })
		pollUntil(t, first, "learns of the newcomer", func(d stream.Delivery) bool { return d.Shared })
		servertest.Must(t, first.(stream.Tenant).Confirm(t.Context()))
		servertest.Must(t, first.Commit(t.Context(), map[int32]stream.Position{0: {Offset: 1}}))
		pollUntil(t, second, "is let in", func(d stream.Delivery) bool {
			servertest.Must(t, second.Commit(t.Context(), nil))
			return d.Drained && len(d.Messages) == 0
		})
	})
	t.Run("Transactions", func(t *testing.T) {
		b.Create(t, "atomic", 1)
		producer := connect(kgo.TransactionalID("writer"))
		for id, end := range map[string]kgo.TransactionEndTry{"kept": kgo.TryCommit, "undone": kgo.TryAbort} {
			servertest.Must(t, producer.BeginTransaction())
			produce(t, producer, "atomic", followtest.Person(id, 1, ""))
			servertest.Must(t, producer.EndTransaction(t.Context(), end))
		}
		// This one cannot begin before the others' markers are in the log.
		servertest.Must(t, producer.BeginTransaction())
		produce(t, producer, "atomic", followtest.Person("open", 1, ""))
		g := b.NewGraph(t, "atomic")
		for range 2 {
			g.Apply(t)
			g.Expect(t, "Person[kept 1]")
		}
	})
	t.Run("KilledInMidRead", func(t *testing.T) {
		g, want := b.KilledInMidRead(t, server.Kill)
		server.Start(t)
		g.Apply(t)
		g.Expect(t, want...)
	})
}
