package pulsar

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/idemgraph/idemgraph/internal/follow"
	"github.com/idemgraph/idemgraph/internal/follow/followtest"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
	"github.com/idemgraph/idemgraph/internal/source/sourcetest"
	"github.com/idemgraph/idemgraph/internal/source/stream"
)

func token(key string) string {
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"alg":"HS256"}`)) + "." + encode([]byte(`{"sub":"reader"}`))
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(signed))
	return signed + "." + encode(mac.Sum(nil))
}

func TestPulsar(t *testing.T) {
	server := servertest.StartPulsar(t)
	port, securePort, certificate := server.Port, server.SecurePort, server.Certificate

	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: "pulsar://127.0.0.1:" + port, Logger: log.DefaultNopLogger()})
	servertest.Must(t, err)
	t.Cleanup(client.Close)
	b := followtest.Broker{
		New: New, URL: "pulsar://127.0.0.1:" + port + "/",
		Create: func(t *testing.T, topic string, partitions int) {
			servertest.Must(t, server.Create(t.Context(), topic, partitions))
		},
		Produce: func(t *testing.T, topic string, messages ...followtest.Message) {
			producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: topic})
			servertest.Must(t, err)
			defer producer.Close()
			for _, m := range messages {
				producer.SendAsync(t.Context(), &pulsar.ProducerMessage{Key: m.Key, Payload: []byte(m.Value)},
					func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
						if err != nil {
							t.Error(err)
						}
					})
			}
			servertest.Must(t, producer.FlushWithCtx(t.Context()))
		},
	}
	followtest.Run(t, b)

	t.Run("TokenOverTLS", func(t *testing.T) {
		b.Create(t, "secure", 1)
		b.Produce(t, "secure", followtest.Message{Value: `{"id":1}`})
		read := func(connect source.Connect) (string, error) {
			topic, err := stream.Open(source.Options{URL: "pulsar+ssl://127.0.0.1:" + securePort + "/public/default/secure", Connect: connect}, "", New)
			servertest.Must(t, err)
			records, _, err := sourcetest.Read(t.Context(), topic)
			return sourcetest.Transcript(records), err
		}
		trust := source.TLS{CA: certificate.Cert}
		if got, err := read(source.Connect{Token: token(servertest.PulsarSigningKey), TLS: trust}); got != "0 {id:1}" || err != nil {
			t.Errorf("read %q, %v", got, err)
		}
		if _, err := read(source.Connect{Token: token("guessed"), TLS: trust}); !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), "credentials") {
			t.Errorf("a wrong token gives %v", err)
		}
		if _, err := read(source.Connect{Token: token(servertest.PulsarSigningKey)}); !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), "connect.tls.ca") {
			t.Errorf("an unknown authority gives %v", err)
		}
	})
	t.Run("SharingNeedsVersions", func(t *testing.T) {
		b.Create(t, "single", 1)
		topic, err := stream.Open(source.Options{URL: b.URL + "single"}, "", New)
		servertest.Must(t, err)
		first, err := topic.Join(t.Context(), stream.Membership{Group: "one"})
		servertest.Must(t, err)
		defer first.Close()
		if _, err := topic.Join(t.Context(), stream.Membership{Group: "one"}); !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), "`latest`") {
			t.Errorf("a second consumer gets %v", err)
		}
	})
	t.Run("KilledInMidRead", func(t *testing.T) {
		b.Create(t, "long", 1)
		b.Produce(t, "long", slices.Repeat([]followtest.Message{followtest.Person("a", 1, "")}, stream.BatchMessages+5000)...)
		kill := sync.OnceFunc(server.Kill)
		_, err := follow.Apply(t.Context(), b.NewGraph(t, "long").Task(t), follow.Options{OnStatus: func(s follow.Status) {
			if s.Report.Read > 0 {
				kill()
			}
		}})
		if err == nil || errors.Is(err, model.ErrRefused) {
			t.Fatalf("got %v, want a failure that may pass", err)
		}
		t.Log(err)
	})
}
