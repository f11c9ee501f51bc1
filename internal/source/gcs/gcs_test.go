package gcs

import (
	"bytes"
	"context"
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
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/remote"
	"github.com/idemgraph/idemgraph/internal/source/remote/remotetest"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
)

const accessToken = "granted"

func post(ctx context.Context, address, contentType string, body io.Reader) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", contentType)
	response, err := remote.Send(http.DefaultClient, request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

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
	program, port := servertest.Installed(t, "gcs/fake-gcs-server"), servertest.Port(t)
	direct := "http://127.0.0.1:" + port
	server := (&servertest.Server{
		Command: []string{program, "-scheme=http", "-host=127.0.0.1", "-port=" + port, "-backend=memory", "-log-level=error", "-data=" + t.TempDir()},
		Ready: func(ctx context.Context) error {
			return post(ctx, direct+"/storage/v1/b", "application/json", strings.NewReader(`{"name": "exports"}`))
		},
	}).Start(t)
	gate := startGate(t, "127.0.0.1:"+port)
	account := serviceAccount(t, gate.URL+"/token")
	// With this set, nothing is looked for outside the test.
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", servertest.WriteFile(t, filepath.Join(t.TempDir(), "key.json"), account))

	s := remotetest.Server{
		New: New, URL: "gs://exports/", Tags: true, Globs: true, PageSize: 1000,
		Connect: source.Connect{Endpoint: gate.URL, Key: account},
		Wrong:   source.Connect{Endpoint: gate.URL, Key: serviceAccount(t, gate.URL+"/no-token")},
		Put: func(t *testing.T, name string, content []byte) {
			servertest.Must(t, post(t.Context(), direct+"/upload/storage/v1/b/exports/o?uploadType=media&name="+url.QueryEscape(name),
				"application/octet-stream", bytes.NewReader(content)))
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
