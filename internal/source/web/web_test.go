package web

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/remote"
	"github.com/idemgraph/idemgraph/internal/source/remote/remotetest"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
	"github.com/idemgraph/idemgraph/internal/source/sourcetest"
)

func TestFileServer(t *testing.T) {
	dir, certificate := t.TempDir(), servertest.NewCertificate(t)
	var downloads atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user+":"+password != "reader:secret" && r.Header.Get("Authorization") != "Bearer pass" &&
			len(r.TLS.VerifiedChains) == 0 {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		content, err := os.ReadFile(dir + r.URL.Path)
		if err != nil {
			http.NotFound(w, r)
			return
		}
		if r.Method == http.MethodGet {
			downloads.Add(1)
		}
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, crc32.ChecksumIEEE(content)))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}))
	pair, err := tls.LoadX509KeyPair(certificate.Cert, certificate.Key)
	servertest.Must(t, err)
	server.TLS, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{pair}}, log.New(io.Discard, "", 0)
	server.TLS.ClientAuth, server.TLS.ClientCAs = tls.VerifyClientCertIfGiven, x509.NewCertPool()
	server.TLS.ClientCAs.AddCert(pair.Leaf)
	server.StartTLS()
	t.Cleanup(server.Close)

	trust := certificate.Trusting()
	s := remotetest.Server{
		New: New, URL: server.URL + "/", Tags: true,
		Connect: source.Connect{User: "reader", Password: "secret", TLS: trust},
		Wrong:   source.Connect{User: "reader", Password: "guessed", TLS: trust},
		Put:     remotetest.PutIn(dir),
		Break:   func(*testing.T) { server.CloseClientConnections() },
		Kill: func() {
			_ = server.Listener.Close()
			server.CloseClientConnections()
		},
	}
	t.Run("Token", func(t *testing.T) { s.CheckRead(t, source.Connect{Token: "pass", TLS: trust}) })
	t.Run("Certificate", func(t *testing.T) { s.CheckRead(t, source.Connect{TLS: certificate.Presenting()}) })
	t.Run("UnknownAuthority", func(t *testing.T) { s.CheckRefused(t, source.Connect{Token: "pass"}, "connect.tls.ca") })
	t.Run("DigestDownloadsNothing", func(t *testing.T) {
		s.Put(t, "same.csv", []byte("id\n"))
		downloads.Store(0)
		if digest, err := s.Source(t, "same.csv", s.Connect).Digest(t.Context()); digest == "" || err != nil || downloads.Load() > 0 {
			t.Fatalf("got the digest %q, %v after %d downloads", digest, err, downloads.Load())
		}
	})
	remotetest.Run(t, s)
}

// read gives what a file on a server with that handler holds.
func read(t *testing.T, path string, handler http.HandlerFunc) (string, error) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	s := remotetest.Server{New: New, URL: server.URL + "/"}
	records, _, err := sourcetest.Read(t.Context(), s.Source(t, path, source.Connect{}))
	return sourcetest.Transcript(records), err
}

func TestSignedURL(t *testing.T) {
	handler := func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.URL.RawQuery != "signature=hush" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		_, _ = io.WriteString(w, `{"id":1}`)
	}
	if got, err := read(t, "a.jsonl?signature=hush", handler); got != "1 {id:1}" || err != nil {
		t.Errorf("read %q, %v", got, err)
	}
	if _, err := read(t, "a.jsonl?signature=hush-old", handler); !errors.Is(err, model.ErrRefused) || strings.Contains(err.Error(), "hush") {
		t.Errorf("got %v, want a refusal with no signature", err)
	}
}

func TestQueryRightAfterTheHostIsSecret(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "signature=hush@1/2" {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	s := remotetest.Server{New: New, URL: server.URL}
	_, _, err := sourcetest.Read(t.Context(), s.Source(t, "?signature=hush@1/2", source.Connect{}))
	if !errors.Is(err, model.ErrRefused) || !strings.HasPrefix(err.Error(), server.URL+`/: the server answered "403`) {
		t.Errorf("got %v, want the server's refusal with no signature", err)
	}
}

func TestCutWithNoVersionFails(t *testing.T) {
	_, err := read(t, "a.csv", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "id\n1\n")
	})
	if !errors.Is(err, remote.ErrUnversioned) {
		t.Errorf("got %v, want ErrUnversioned", err)
	}
}

func TestBodyWithNoLength(t *testing.T) {
	serve := func(bodies ...string) (string, error) {
		var served atomic.Int32
		return read(t, "a.csv", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Transfer-Encoding", "identity")
			if r.Method == http.MethodGet {
				_, _ = io.WriteString(w, bodies[served.Add(1)-1])
			}
		})
	}
	if got, err := serve("id\n1\n", "id\n1\n"); got != `2 {id:"1"}` || err != nil {
		t.Errorf("a whole body gives %q, %v", got, err)
	}
	if _, err := serve("id\n1\n", "id\n1\n2\n"); !errors.Is(err, remote.ErrChanged) {
		t.Errorf("a cut body gives %v, want ErrChanged", err)
	}
}
