package gcs

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"testing"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/remote/remotetest"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
)

const accessToken = "granted"

// startGate stands before the stand-in, which checks no credentials. It gives a
// token at /token, and lets only that through.
func startGate(t *testing.T, host string) *httptest.Server {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: host})
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	gate := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/token":
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"access_token": "`+accessToken+`", "token_type": "Bearer", "expires_in": 3600}`)
		case r.Header.Get("Authorization") != "Bearer "+accessToken:
			w.WriteHeader(http.StatusUnauthorized)
		default:
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(gate.Close)
	return gate
}

func serviceAccount(t *testing.T, tokenURL string) string {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	servertest.Must(t, err)
	account, err := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "reader@example.com", "token_uri": tokenURL,
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	servertest.Must(t, err)
	return string(account)
}

func TestStandIn(t *testing.T) {
	server := servertest.StartGCS(t)
	port := server.Port
	gate := startGate(t, "127.0.0.1:"+port)
	account := serviceAccount(t, gate.URL+"/token")
	// With this set, nothing is looked for outside the test.
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", servertest.WriteFile(t, filepath.Join(t.TempDir(), "key.json"), account))

	s := remotetest.Server{
		New: New, URL: "gs://exports/", Tags: true, Globs: true, PageSize: 1000,
		Connect: source.Connect{Endpoint: gate.URL, Key: account},
		Wrong:   source.Connect{Endpoint: gate.URL, Key: serviceAccount(t, gate.URL+"/no-token")},
		Put: func(t *testing.T, name string, content []byte) {
			servertest.Must(t, server.Put(t.Context(), name, bytes.NewReader(content)))
		},
		Break: func(*testing.T) { gate.CloseClientConnections() },
		Kill:  server.Kill,
	}
	t.Run("DefaultCredentials", func(t *testing.T) { s.CheckRead(t, source.Connect{Endpoint: gate.URL + "/storage/v1/"}) })
	t.Run("Token", func(t *testing.T) { s.CheckRead(t, source.Connect{Endpoint: gate.URL, Token: accessToken}) })
	t.Run("Anonymous", func(t *testing.T) { s.CheckRefused(t, source.Connect{Endpoint: gate.URL, Anonymous: true}, "401") })
	t.Run("EmulatorHost", func(t *testing.T) {
		t.Setenv("STORAGE_EMULATOR_HOST", "127.0.0.1:"+port)
		s.CheckRead(t, source.Connect{})
	})
	remotetest.Run(t, s)
}
