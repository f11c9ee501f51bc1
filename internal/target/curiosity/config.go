package curiosity

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
)

// Scheme starts the URL of a workspace.
const Scheme = "curiosity://"

// DefaultTimeout is how long a request may take.
const DefaultTimeout = time.Minute

// Config says how to reach a workspace.
type Config struct {
	// URL is curiosity://[:TOKEN@]HOST[:PORT][/PATH][?tls=BOOL].
	URL string
	// Token is a library token. It serves if the URL holds none.
	Token string
	// TLS, if set, turns HTTPS on, which is the default except on loopback.
	TLS     *tls.Config
	Timeout time.Duration
}

// newClient quotes nothing of the URL in its errors, since that may hold the token.
func newClient(config Config, connector string) (*client, error) {
	address, err := url.Parse(config.URL)
	if err != nil || address.Hostname() == "" {
		return nil, model.Refusef("the target's URL cannot be read; write %sHOST[:PORT][/PATH]", Scheme)
	}
	inURL, _ := address.User.Password()
	token := strings.TrimPrefix(strings.TrimSpace(cmp.Or(inURL, config.Token)), "Bearer ")
	if token == "" {
		return nil, model.Refusef("Curiosity needs a library token as the password: set IDEMGRAPH_PASSWORD, or name a file with `password_file`")
	}
	encrypted := config.TLS != nil || !isLoopback(address.Hostname())
	for name, values := range address.Query() {
		if encrypted, err = strconv.ParseBool(values[0]); name != "tls" || err != nil {
			return nil, model.Refusef("the only option of a Curiosity URL is tls=true or tls=false")
		}
	}
	base := url.URL{Scheme: "http", Host: address.Host, Path: strings.TrimSuffix(strings.TrimSuffix(address.Path, "/"), "/api") + "/api/lib/v2/"}
	if encrypted {
		base.Scheme = "https"
	}
	return &client{base: base.String(), token: token, connector: connector, http: &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config.TLS},
		Timeout:   cmp.Or(config.Timeout, DefaultTimeout),
		// A redirect would turn a commit into a GET, or take it elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

func isTLSMistake(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted || errors.Is(err, http.ErrSchemeMismatch)
}
