package pulsar

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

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

// startIssuer stands in for an OAuth 2 server, and returns its URL.
func startIssuer(t *testing.T) string {
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path != "/token":
			_, _ = fmt.Fprintf(w, `{"token_endpoint": "http://%s/token"}`, r.Host)
		case r.FormValue("client_secret") == "secret" && r.FormValue("audience") == "pulsar":
			_, _ = fmt.Fprintf(w, `{"access_token": %q, "expires_in": 3600}`, token(servertest.PulsarSigningKey))
		default:
			http.Error(w, `{"error": "invalid_client"}`, http.StatusUnauthorized)
		}
	}))
	t.Cleanup(issuer.Close)
	return issuer.URL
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
	followtest.Run(t, b, followtest.Tests{
		"silent":   func(t *testing.T, topic string) { testCutOff(t, b, topic, false) },
		"reset":    func(t *testing.T, topic string) { testCutOff(t, b, topic, true) },
		"restless": func(t *testing.T, topic string) { testComingAndGoing(t, b, topic) },
	})
	t.Run("Long", func(t *testing.T) { followtest.RunLong(t, b) })

	t.Run("Logins", func(t *testing.T) {
		b.Create(t, "secure", 1)
		b.Produce(t, "secure", followtest.Message{Value: `{"id":1}`})
		url, trust := "pulsar+ssl://127.0.0.1:"+securePort+"/public/default/secure", certificate.Trusting()
		good, issuer := token(servertest.PulsarSigningKey), startIssuer(t)
		client := func(secret string) string {
			return fmt.Sprintf(`{"client_id": "reader", "client_secret": %q, "issuer_url": %q}`, secret, issuer)
		}
		keyFile := servertest.WriteFile(t, t.TempDir()+"/key.json", client("secret"))
		open := func(opts source.Options) (source.Source, error) { return stream.Open(opts, "", New) }
		sourcetest.CheckLogins(t, open, "0 {id:1}", []sourcetest.Login{
			{Name: "Token", URL: url, Connect: source.Connect{Token: good, TLS: trust}},
			{Name: "Password", URL: url, Connect: source.Connect{User: "reader", Password: "secret", TLS: trust}},
			{Name: "Certificate", URL: url, Connect: source.Connect{TLS: certificate.Presenting()}},
			{Name: "OAuth", URL: url, Connect: source.Connect{KeyFile: keyFile, Audience: "pulsar", TLS: trust}},
			{Name: "WrongToken", URL: url, Connect: source.Connect{Token: token("guessed"), TLS: trust}, Refusal: "credentials"},
			{Name: "WrongPassword", URL: url, Connect: source.Connect{User: "reader", Password: "guessed", TLS: trust}, Refusal: "credentials"},
			{Name: "WrongClient", URL: url, Connect: source.Connect{Key: client("guessed"), Audience: "pulsar", TLS: trust}, Refusal: "credentials"},
			{Name: "UnknownAuthority", URL: url, Connect: source.Connect{Token: good}, Refusal: "connect.tls.ca"},
		}...)
	})
	t.Run("ForeignSubscription", func(t *testing.T) {
		b.Create(t, "foreign", 1)
		other, err := client.Subscribe(pulsar.ConsumerOptions{Topic: "foreign", SubscriptionName: "one", Type: pulsar.Shared})
		servertest.Must(t, err)
		defer other.Close()
		topic, err := stream.Open(source.Options{URL: b.URL + "foreign"}, "", New)
		servertest.Must(t, err)
		if _, err := topic.Join(t.Context(), stream.Membership{Group: "one"}); !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), "`group`") {
			t.Errorf("joining another program's subscription gives %v", err)
		}
	})
	t.Run("KilledInMidRead", func(t *testing.T) { b.KilledInMidRead(t, server.Kill) })
}
