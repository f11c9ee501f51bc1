// Package ftp reads from FTP servers, in the clear or over TLS.
package ftp

import (
	"cmp"
	"crypto/tls"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/textproto"
	"path"
	"slices"
	"time"

	"github.com/jlaffaye/ftp"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source/remote"
)

// New returns the store of ftp://USER:PASSWORD@HOST:PORT/PATH. With ftps:// the
// connection starts in TLS, and with ftpes:// or any TLS setting it changes to TLS
// before the login.
func New(address remote.Address) (*remote.Store, error) {
	return remote.NewTree(address, func(dial remote.DialFunc) (remote.Session, error) { return login(address, dial) })
}

func login(address remote.Address, dial remote.DialFunc) (remote.Session, error) {
	host := address.Hosts("21")[0]
	if address.Scheme == "ftps" {
		host = address.Hosts("990")[0]
	}
	options := []ftp.DialOption{ftp.DialWithDialFunc(dial)}
	if address.Scheme != "ftp" || address.HasTLS() {
		var err error
		if options, err = secure(address, host, dial); err != nil {
			return nil, err
		}
	}
	conn, err := ftp.Dial(host, options...)
	if err != nil {
		return nil, err
	}
	user, password := cmp.Or(address.User, "anonymous"), address.Password
	if address.User == "" {
		password = "anonymous"
	}
	if err := conn.Login(user, password); status(err) == ftp.StatusNotLoggedIn {
		return nil, model.Refusef("the server did not let %s in (%w): check the user and the password", user, err)
	} else if err != nil {
		return nil, err
	}
	home, err := conn.CurrentDir()
	if err != nil {
		return nil, err
	}
	return session{conn, home}, nil
}

// secure wraps the connections itself, since the client leaves that to a dialer
// that it is given, but for the control connection of explicit TLS.
func secure(address remote.Address, host string, dial remote.DialFunc) ([]ftp.DialOption, error) {
	config, err := address.TLSConfig()
	if err != nil {
		return nil, err
	}
	if config.ServerName, _, err = net.SplitHostPort(host); err != nil {
		return nil, err
	}
	// Servers ask that data connections resume the control connection's session.
	config.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	mode, inClear := ftp.DialWithTLS(config), false
	if address.Scheme != "ftps" {
		mode, inClear = ftp.DialWithExplicitTLS(config), true
	}
	return []ftp.DialOption{mode, ftp.DialWithDialFunc(func(network, address string) (net.Conn, error) {
		conn, err := dial(network, address)
		if err != nil || inClear {
			inClear = false
			return conn, err
		}
		return tls.Client(conn, config), nil
	})}, nil
}

// status is the code of the server's complaint, or 0.
func status(err error) int {
	if reply, ok := errors.AsType[*textproto.Error](err); ok {
		return reply.Code
	}
	return 0
}

type session struct {
	conn *ftp.ServerConn
	home string
}

func (s session) Home() (string, error) { return s.home, nil }
func (s session) Close() error          { return s.conn.Quit() }

// Stat asks for the size, which only a file has, and else tries to enter the folder.
func (s session) Stat(name string) (fs.FileInfo, error) {
	entry := &ftp.Entry{Name: path.Base(name)}
	size, err := s.conn.FileSize(name)
	switch {
	case status(err) == ftp.StatusFileUnavailable:
		entry.Type = ftp.EntryTypeFolder
		if err = s.conn.ChangeDir(name); status(err) == ftp.StatusFileUnavailable {
			err = fs.ErrNotExist
		}
	case err == nil && s.conn.IsGetTimeSupported():
		entry.Time, err = s.conn.GetTime(name)
	}
	entry.Size = uint64(size)
	return info{entry}, err
}

// ReadDir enters the folder first, since servers take an argument of LIST for a glob.
func (s session) ReadDir(name string) ([]fs.FileInfo, error) {
	if err := s.conn.ChangeDir(name); err != nil {
		if status(err) == ftp.StatusFileUnavailable && s.noFolder(name) {
			return nil, fs.ErrNotExist
		}
		return nil, forbidden("list", name, err)
	}
	entries, err := s.conn.List("")
	if err != nil {
		return nil, forbidden("list", name, err)
	}
	infos := make([]fs.FileInfo, len(entries))
	for i, entry := range entries {
		infos[i] = info{entry}
	}
	return infos, nil
}

// noFolder reports whether the parent's listing shows that there is no such folder.
func (s session) noFolder(name string) bool {
	if name == "/" {
		return false
	}
	siblings, err := s.ReadDir(path.Dir(name))
	return errors.Is(err, fs.ErrNotExist) || err == nil && !slices.ContainsFunc(siblings, func(sibling fs.FileInfo) bool {
		return sibling.Name() == path.Base(name) && sibling.IsDir()
	})
}

func (s session) Open(name string, offset int64) (io.ReadCloser, error) {
	if offset > 0 && !s.conn.IsGetTimeSupported() {
		return nil, remote.ErrUnversioned
	}
	body, err := s.conn.RetrFrom(name, uint64(offset))
	if err != nil {
		return nil, forbidden("open", name, err)
	}
	return body, nil
}

// forbidden reads FTP's one code for "absent" and "not allowed" as the latter,
// for something that is known to exist.
func forbidden(op, name string, err error) error {
	if status(err) == ftp.StatusFileUnavailable {
		return &fs.PathError{Op: op, Path: name, Err: fs.ErrPermission}
	}
	return err
}

// info is an entry as an fs.FileInfo.
type info struct{ entry *ftp.Entry }

func (i info) Name() string       { return i.entry.Name }
func (i info) Size() int64        { return int64(i.entry.Size) }
func (i info) ModTime() time.Time { return i.entry.Time }
func (i info) IsDir() bool        { return i.Mode().IsDir() }
func (i info) Sys() any           { return nil }

func (i info) Mode() fs.FileMode {
	switch i.entry.Type {
	case ftp.EntryTypeFolder:
		return fs.ModeDir
	case ftp.EntryTypeLink:
		return fs.ModeSymlink
	default:
		return 0
	}
}
