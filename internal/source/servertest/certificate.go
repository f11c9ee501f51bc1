package servertest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"path/filepath"
	"time"

	"github.com/idemgraph/idemgraph/internal/source"
)

// Certificate names the PEM files of a self-signed certificate for 127.0.0.1 and
// for a client called test.
type Certificate struct {
	Cert, Key string
	// Both has the key and then the certificate.
	Both string
}

// Trusting is the TLS of a client that trusts the certificate.
func (c Certificate) Trusting() source.TLS { return source.TLS{CA: c.Cert} }

// Presenting is the TLS of a client that also shows it as its own.
func (c Certificate) Presenting() source.TLS { return source.TLS{CA: c.Cert, Cert: c.Cert, Key: c.Key} }

// NewCertificate writes a certificate that is good for a day.
func NewCertificate(t T) Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "test"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:   time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	Must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	Must(t, err)
	certPEM := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}))
	keyPEM := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
	dir := t.TempDir()
	return Certificate{
		Cert: WriteFile(t, filepath.Join(dir, "cert.pem"), certPEM),
		Key:  WriteFile(t, filepath.Join(dir, "key.pem"), keyPEM),
		Both: WriteFile(t, filepath.Join(dir, "both.pem"), keyPEM+certPEM),
	}
}
