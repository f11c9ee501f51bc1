package ftp

import (
	"testing"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/remote/remotetest"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
)

func TestPyftpdlib(t *testing.T) {
	data, certificate := t.TempDir(), servertest.NewCertificate(t)
	server, port := servertest.StartFTP(t, "ftp", data, certificate)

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
		_, implicitPort := servertest.StartFTP(t, "ftps", data, certificate)
		secure := s
		for _, secure.URL = range []string{"ftpes://reader:secret@127.0.0.1:" + port + "/", "ftps://reader:secret@127.0.0.1:" + implicitPort + "/"} {
			secure.CheckRead(t, source.Connect{TLS: certificate.Trusting()})
			secure.CheckRefused(t, source.Connect{}, "connect.tls.ca")
		}
	})
	t.Run("TLSSettingsTurnItOn", func(t *testing.T) {
		s.CheckRefused(t, source.Connect{TLS: servertest.NewCertificate(t).Trusting()}, "connect.tls.ca")
	})
	remotetest.Run(t, s)
}
