package remote

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"os"
	"regexp"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
)

const (
	// DialTimeout is how long a server may take to accept a connection.
	DialTimeout = 15 * time.Second
	// stallTimeout is how long a file server may stay silent when it is read from.
	stallTimeout = time.Minute
)

// dial returns a connection whose reads fail rather than hang.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: DialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return impatientConn{conn}, nil
}

type impatientConn struct{ net.Conn }

func (c impatientConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

// HasTLS reports whether the job gives any TLS setting, and so expects TLS.
func (a Address) HasTLS() bool { return a.TLS != source.TLS{} }

// TLSConfig returns the client's side of TLS. It always checks the server.
func (a Address) TLSConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if a.TLS.CA != "" {
		pem, err := os.ReadFile(a.TLS.CA)
		if err != nil {
			return nil, model.Refusef("connect.tls.ca: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, model.Refusef("connect.tls.ca: %s holds no certificate in PEM form", a.TLS.CA)
		}
	}
	if a.TLS.Cert != "" || a.TLS.Key != "" {
		pair, err := tls.LoadX509KeyPair(a.TLS.Cert, a.TLS.Key)
		if err != nil {
			return nil, model.Refusef("connect.tls.cert and connect.tls.key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// Transport returns an HTTP transport that hands over bodies as they were sent.
func (a Address) Transport() (*http.Transport, error) {
	config, err := a.TLSConfig()
	if err != nil {
		return nil, err
	}
	return &http.Transport{
		Proxy:              http.ProxyFromEnvironment,
		DialContext:        dial,
		TLSClientConfig:    config,
		DisableCompression: true,
		IdleConnTimeout:    stallTimeout / 2,
	}, nil
}

var certificateAlert = regexp.MustCompile(`remote error: tls: [a-z ]*certificate`)

// RefuseUntrusted turns a failed check of either side's certificate into a
// refusal, and returns any other error as it is.
func RefuseUntrusted(err error) error {
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return model.Refusef("%w; if a private authority signed it, name that in connect.tls.ca", untrusted)
	}
	// The alerts that a server sends have no type.
	if err != nil && certificateAlert.MatchString(err.Error()) {
		return model.Refusef("%s; the server wants a client certificate that it trusts: check connect.tls.cert", err.Error())
	}
	return err
}
