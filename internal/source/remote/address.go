// Package remote holds what the sources on other machines share: addresses,
// connections, and a files.Store that stands on a small driver and survives
// broken downloads.
package remote

import (
	"cmp"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
)

// Address is a URL whose path is taken as written, so that ? and % can be parts
// of a glob or of a name, together with the settings for reaching it.
type Address struct {
	// Scheme is in lower case.
	Scheme string
	// Host is a bucket, or a list of host:port parted by commas.
	Host string
	// Path has no leading slash.
	Path string
	// Connect has the URL's user and password, unless it had its own. Its file
	// names are resolved.
	source.Connect
}

// Scheme returns the scheme of a URL in lower case, or "" for anything else.
func Scheme(location string) string {
	scheme, _, found := strings.Cut(location, "://")
	if !found || strings.ContainsAny(scheme, `/\*?`) {
		return ""
	}
	return strings.ToLower(scheme)
}

// Parse reads a URL. The relative file names in connect start at dir.
func Parse(location string, connect source.Connect, dir string) (Address, error) {
	a := Address{Scheme: Scheme(location), Connect: connect}
	_, rest, _ := strings.Cut(location, "://")
	end := strings.IndexAny(rest+"/", "/?")
	a.Host, a.Path = rest[:end], strings.TrimPrefix(rest[end:], "/")
	if at := strings.LastIndex(a.Host, "@"); at >= 0 {
		user, password, _ := strings.Cut(a.Host[:at], ":")
		user, userErr := url.PathUnescape(user)
		password, passwordErr := url.PathUnescape(password)
		if userErr != nil || passwordErr != nil {
			return Address{}, a.malformed()
		}
		a.Host, a.User, a.Password = a.Host[at+1:], cmp.Or(a.User, user), cmp.Or(a.Password, password)
	}
	for host := range strings.SplitSeq(a.Host, ",") {
		// A / or ? in a password leaves its first part here, looking like a port.
		if _, err := url.Parse("//" + host); err != nil {
			return Address{}, a.malformed()
		}
	}
	for _, file := range []*string{
		&a.KeyFile, &a.KnownHosts, &a.TLS.CA, &a.TLS.Cert, &a.TLS.Key,
		&a.Kerberos.Config, &a.Kerberos.Keytab, &a.Kerberos.Cache,
	} {
		*file = Resolve(dir, *file)
	}
	return a, nil
}

// malformed does not quote the URL, since it cannot tell which part is secret.
func (a Address) malformed() error {
	return model.Refusef("the %s:// URL is malformed: write it as %[1]s://USER:PASSWORD@HOST:PORT/PATH, "+
		"with %%, / and ? as %%25, %%2F and %%3F in the password, or give connect.password", a.Scheme)
}

// Resolve makes a relative file name start at dir, and ~/ at the user's home.
func Resolve(dir, file string) string {
	if rest, ok := strings.CutPrefix(file, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if file == "" || filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(dir, file)
}

// Name is the URL of path on the same server. It holds no secret.
func (a Address) Name(path string) string { return a.Scheme + "://" + a.Host + "/" + path }

// String is the URL with no secret.
func (a Address) String() string { return a.Name(a.Path) }

// Hosts returns each host with its port, which is defaultPort where it has none.
func (a Address) Hosts(defaultPort string) []string {
	hosts := strings.Split(a.Host, ",")
	for i, host := range hosts {
		if _, _, err := net.SplitHostPort(host); err != nil {
			hosts[i] = net.JoinHostPort(strings.Trim(host, "[]"), defaultPort)
		}
	}
	return hosts
}

// KeyData returns Key, or else the content of KeyFile, or else nil.
func (a Address) KeyData() ([]byte, error) {
	switch {
	case a.Key != "":
		return []byte(a.Key), nil
	case a.KeyFile == "":
		return nil, nil
	}
	data, err := os.ReadFile(a.KeyFile)
	if err != nil {
		return nil, model.Refusef("connect.key_file: %w", err)
	}
	return data, nil
}
