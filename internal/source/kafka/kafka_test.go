package kafka

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/idemgraph/idemgraph/internal/follow"
	"github.com/idemgraph/idemgraph/internal/follow/followtest"
	"github.com/idemgraph/idemgraph/internal/model"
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

func TestKafka(t *testing.T) {
	server := servertest.StartKafka(t)
	port, securePort, certificate := server.Port, server.SecurePort, server.Certificate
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
	followtest.Run(t, b)

	t.Run("Logins", func(t *testing.T) {
		b.Create(t, "secure", 1)
		b.Produce(t, "secure", followtest.Message{Value: `{"id":1}`})
		trust := source.TLS{CA: certificate.Cert}
		for want, connect := range map[string]source.Connect{
			"0 {id:1}":           {User: "salted", Password: "secret", TLS: trust},
			"{id:1}":             {User: "simple", Password: "secret", SASL: "plain", TLS: trust},
			"refused: SASL_AUTH": {User: "salted", Password: "guessed", TLS: trust},
			"refused: tls":       {User: "salted", Password: "secret"},
		} {
			topic, err := stream.Open(source.Options{URL: "kafka+ssl://127.0.0.1:" + securePort + "/secure", Connect: connect}, "", New)
			servertest.Must(t, err)
			records, _, err := sourcetest.Read(t.Context(), topic)
			got := sourcetest.Transcript(records)
			if errors.Is(err, model.ErrRefused) {
				got = "refused: " + strings.TrimPrefix(err.Error(), topic.Name+": ")
			}
			if !strings.Contains(got, want) {
				t.Errorf("got %q, %v, want %q", got, err, want)
			}
		}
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
		b.Create(t, "long", 1)
		var messages []followtest.Message
		var want []string
		for i := range stream.BatchMessages + 100 {
			messages = append(messages, followtest.Person(fmt.Sprint("p", i%500), i, ""))
			if i >= stream.BatchMessages+100-500 {
				want = append(want, fmt.Sprintf("Person[p%d %d]", i%500, i))
			}
		}
		b.Produce(t, "long", messages...)
		g := b.NewGraph(t, "long")
		kill := sync.OnceFunc(server.Kill)
		_, err := follow.Apply(t.Context(), g.Task(t), follow.Options{OnStatus: func(s follow.Status) {
			if s.Report.Read > 0 {
				kill()
			}
		}})
		if err == nil || errors.Is(err, model.ErrRefused) {
			t.Fatalf("got %v, want a failure that may pass", err)
		}
		t.Log(err)
		server.Start(t)
		g.Apply(t)
		g.Expect(t, want...)
	})
}
