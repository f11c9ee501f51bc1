package nebula

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
)

const (
	// Scheme starts every URL that ParseURL reads.
	Scheme = "nebula://"
	// DefaultTimeout is longer than the minute after which graphd gives up on
	// storaged, so that graphd's answer arrives first.
	DefaultTimeout = 90 * time.Second

	defaultUser = "root"
	defaultPort = "9669"
	urlForm     = "nebula://user@host:9669,host2:9669/space"
)

// Config says where a graph is and how to log in.
type Config struct {
	// Hosts are the graphd addresses, as host:port.
	Hosts []string
	Space string
	// User defaults to root.
	User, Password string
	// TLS is nil for plain connections.
	TLS *TLS
	// Timeout is how long the server may stay silent in a request. Zero means
	// DefaultTimeout.
	Timeout time.Duration
	// TrustCache skips making sure that graphd's copy of the schema is current.
	TrustCache bool
	// Logger, if set, hears of long waits.
	Logger *slog.Logger
}

// TLS says how connections are encrypted. The zero value trusts the system's
// certificate authorities.
type TLS struct {
	// CAFile replaces the system's authorities. All files are PEM.
	CAFile string
	// CertFile and KeyFile are the client's certificate, if it has one.
	CertFile, KeyFile string
	// ServerName is the name to expect in the certificate, if not the host's.
	ServerName string
	SkipVerify bool
}

// ParseURL reads nebula://user:password@host:9669,host2:9669/space?option=value.
// Its errors quote no part that could be a misplaced password.
func ParseURL(text string) (Config, error) {
	rest, ok := strings.CutPrefix(text, Scheme)
	if !ok {
		return Config{}, badURL("it does not start with " + Scheme)
	}
	var cfg Config
	// The last @ ends the password, so that one with @, / or ? in it stays whole.
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		user, password, _ := strings.Cut(rest[:at], ":")
		if !unescape(&cfg.User, user) || !unescape(&cfg.Password, password) {
			return Config{}, badURL("a % in the user or password must be written %25")
		}
		rest = rest[at+1:]
	}
	rest, options, _ := strings.Cut(rest, "?")
	hosts, space, _ := strings.Cut(rest, "/")
	if !unescape(&cfg.Space, strings.TrimSuffix(space, "/")) || cfg.Space == "" {
		return Config{}, badURL("it names no space")
	}
	for host := range strings.SplitSeq(hosts, ",") {
		addr, ok := parseHost(strings.TrimSpace(host))
		if !ok {
			return Config{}, badURL("host " + strconv.Itoa(len(cfg.Hosts)+1) + " is not a name or address with an optional port")
		}
		cfg.Hosts = append(cfg.Hosts, addr)
	}
	if err := cfg.parseOptions(options); err != nil {
		return Config{}, err
	}
	cfg.User = cmp.Or(cfg.User, defaultUser)
	return cfg, nil
}

func badURL(cause string) error {
	return model.Refusef("target URL: %s; the form is %s", cause, urlForm)
}

func unescape(into *string, text string) bool {
	var err error
	*into, err = url.PathUnescape(text)
	return err == nil
}

func parseHost(text string) (addr string, ok bool) {
	if !strings.Contains(text, ":") || strings.HasSuffix(text, "]") {
		text += ":" + defaultPort
	}
	host, port, err := net.SplitHostPort(text)
	if err != nil || host == "" {
		return "", false
	}
	number, err := strconv.ParseUint(port, 10, 16)
	return text, err == nil && number > 0
}

func (c *Config) parseOptions(query string) error {
	options, err := url.ParseQuery(query)
	if err != nil {
		return badURL("its options are not of the form name=value&name=value")
	}
	var settings TLS
	texts := map[string]*string{
		"ca": &settings.CAFile, "cert": &settings.CertFile, "key": &settings.KeyFile, "server_name": &settings.ServerName,
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		switch {
		case texts[name] != nil:
			*texts[name] = options.Get(name)
		case name == "timeout":
			if c.Timeout, err = time.ParseDuration(options.Get(name)); err != nil || c.Timeout <= 0 {
				return model.Refusef("target URL: timeout must be a duration such as 90s")
			}
		case name == "trust_cache":
			if c.TrustCache, err = strconv.ParseBool(options.Get(name)); err != nil {
				return model.Refusef("target URL: trust_cache must be true or false")
			}
		case name != "tls":
			return model.Refusef("target URL: unknown option %q; the options are tls, ca, cert, key, server_name, timeout and trust_cache", name)
		}
	}
	// Any TLS setting turns it on: nobody who names a certificate wants plain text.
	on := settings != TLS{}
	if mode := options.Get("tls"); mode == "skip-verify" {
		on, settings.SkipVerify = true, true
	} else if options.Has("tls") {
		asked, err := strconv.ParseBool(mode)
		if err != nil {
			return model.Refusef("target URL: tls must be true, false or skip-verify")
		}
		if on && !asked {
			return model.Refusef("target URL: tls=false contradicts the other TLS options; remove one or the other")
		}
		on = asked
	}
	if on {
		c.TLS = &settings
	}
	return nil
}

// String spells c as a URL without its password and options.
func (c Config) String() string {
	return Scheme + url.User(cmp.Or(c.User, defaultUser)).String() + "@" + strings.Join(c.Hosts, ",") + "/" + url.PathEscape(c.Space)
}

// GoString keeps the password out of %#v too.
func (c Config) GoString() string { return c.String() }

// Load reads the files that t names. A nil TLS gives a nil configuration.
func (t *TLS) Load() (*tls.Config, error) {
	if t == nil {
		return nil, nil
	}
	config := &tls.Config{ServerName: t.ServerName, InsecureSkipVerify: t.SkipVerify}
	if t.CAFile != "" {
		pem, err := os.ReadFile(t.CAFile)
		if err != nil {
			return nil, model.Refusef("TLS authority (ca): %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, model.Refusef("TLS authority (ca): %s holds no PEM certificate", t.CAFile)
		}
	}
	if t.CertFile != "" || t.KeyFile != "" {
		certificate, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return nil, model.Refusef("TLS client certificate (cert and key, both PEM files): %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}
