package ftp

import (
	"testing"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/remote/remotetest"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
)

const serve = `
import sys
from pyftpdlib import authorizers, handlers, servers
_, port, folder, certificate = sys.argv
handler = handlers.TLS_FTPHandler
handler.certfile, handler.auth_failed_timeout = certificate, 0
handler.authorizer = authorizers.DummyAuthorizer()
handler.authorizer.add_user("reader", "secret", folder)
handler.authorizer.add_anonymous(folder)
servers.FTPServer(("127.0.0.1", int(port)), handler).serve_forever()
`

func TestPyftpdlib(t *testing.T) {
	servertest.Installed(t, "/usr/lib/python3/dist-packages/pyftpdlib")
	data, port, certificate := t.TempDir(), servertest.Port(t), servertest.NewCertificate(t)
	server := (&servertest.Server{
		Command: []string{"/usr/bin/python3", "-c", serve, port, data, certificate.Both},
		Ready:   servertest.Listening(port),
	}).Start(t)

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
