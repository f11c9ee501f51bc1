package ftp

import (
	"testing"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/remote/remotetest"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
)

func TestPyftpdlib(t *testing.T) {
	data, certificate := t.TempDir(), servertest.NewCertificate(t)
	server, port := servertest.StartFTP(t, data, certificate)

	s := remotetest.Server{
		New: New, URL: "ftp://127.0.0.1:" + port + "/", Globs: true,
		Connect: source.Connect{User: "reader", Password: "secret"},
		Wrong:   source.Connect{User: "reader", Password: "guessed"},
		Put:     remotetest.PutIn(data),
		Break: func(*testing.T) {
			server.Kill()
			server.Start(t)
		},
		Kill: server.Kill,
	}
	t.Run("Anonymous", func(t *testing.T) { s.CheckRead(t, source.Connect{}) })
	t.Run("TLS", func(t *testing.T) {
		secure := s
		secure.URL = "ftpes://reader:secret@127.0.0.1:" + port + "/"
		secure.CheckRead(t, source.Connect{TLS: source.TLS{CA: certificate.Cert}})
		secure.CheckRefused(t, source.Connect{}, "connect.tls.ca")
	})
	remotetest.Run(t, s)
}
