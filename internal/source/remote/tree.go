package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source/files"
)

// Session is a login to a server that has folders. It does one thing at a time.
// Paths are absolute, and errors match fs.ErrNotExist or fs.ErrPermission where
// those apply.
type Session interface {
	// Stat follows links.
	Stat(path string) (fs.FileInfo, error)
	ReadDir(path string) ([]fs.FileInfo, error)
	Open(path string, offset int64) (io.ReadCloser, error)
	// Home is the folder that /~/ stands for.
	Home() (string, error)
	io.Closer
}

// Checksummer is a Session that can prove a file's content without sending it.
type Checksummer interface {
	Checksum(path string) ([]byte, error)
}

// DialFunc makes a connection that ends with the Session that it is made for.
type DialFunc func(network, address string) (net.Conn, error)

// NewTree returns the store at address of a server that has folders. Such
// servers keep no versions, so a file is taken to be the same while its size and
// time are. They are checked before each download and after its last byte.
func NewTree(address Address, login func(DialFunc) (Session, error)) (*Store, error) {
	if !doublestar.ValidatePattern(address.Path) {
		return nil, fmt.Errorf("%s: %w", address, errBadGlob)
	}
	return NewStore(&tree{address: address, login: login}, address.Path, address.String()), nil
}

type tree struct {
	address Address
	login   func(DialFunc) (Session, error)

	mu   sync.Mutex
	idle []*lease
}

// lease is a session with the means to cut its connections.
type lease struct {
	Session
	cut context.CancelFunc
	// unbind stops the borrower's context from cutting it.
	unbind func() bool
}

func (l *lease) end() {
	l.cut()
	_ = l.Close() // Nothing was written, and its connections are cut already.
}

// borrow returns a session that ctx can cut until it is given back.
func (t *tree) borrow(ctx context.Context) (*lease, error) {
	t.mu.Lock()
	if last := len(t.idle) - 1; last >= 0 {
		l := t.idle[last]
		t.idle = t.idle[:last]
		t.mu.Unlock()
		l.unbind = context.AfterFunc(ctx, l.cut)
		return l, nil
	}
	t.mu.Unlock()

	life, cut := context.WithCancel(context.Background())
	unbind := context.AfterFunc(ctx, cut)
	session, err := t.login(func(network, address string) (net.Conn, error) {
		conn, err := dial(life, network, address)
		if err != nil {
			return nil, err
		}
		return leasedConn{conn, context.AfterFunc(life, func() { _ = conn.Close() })}, nil
	})
	if err != nil {
		unbind()
		cut()
		return nil, err
	}
	return &lease{Session: session, cut: cut, unbind: unbind}, nil
}

type leasedConn struct {
	net.Conn
	forget func() bool
}

func (c leasedConn) Close() error {
	c.forget()
	return c.Conn.Close()
}

// giveBack keeps a sound session for the next call.
func (t *tree) giveBack(l *lease, sound bool) {
	if !l.unbind() || !sound {
		l.end()
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.idle = append(t.idle, l)
}

func (t *tree) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, l := range t.idle {
		l.end()
	}
	t.idle = nil
	return nil
}

func (t *tree) Find(ctx context.Context, pattern string) ([]files.Object, error) {
	l, err := t.borrow(ctx)
	if err != nil {
		return nil, err
	}
	objects, err := t.find(l.Session, pattern)
	t.giveBack(l, err == nil)
	return objects, refuseForbidden(err)
}

func (t *tree) find(session Session, pattern string) ([]files.Object, error) {
	root, shown := "/", ""
	if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
		home, err := session.Home()
		if err != nil {
			return nil, err
		}
		root, shown, pattern = home, "~/", rest
	}
	pattern = strings.TrimPrefix(path.Clean(pattern), "/")

	matches := []string{pattern}
	switch info, err := session.Stat(path.Join(root, pattern)); {
	case err == nil && info.IsDir():
		return nil, refuseFolder(shown + pattern)
	case errors.Is(err, fs.ErrNotExist):
		matches, err = doublestar.Glob(sessionFS{session, root}, pattern,
			doublestar.WithFailOnIOErrors(), doublestar.WithNoFollow(), doublestar.WithNoHidden())
		if err != nil {
			return nil, err
		}
	case err != nil:
		return nil, err
	}

	var objects []files.Object
	for _, match := range matches {
		key := path.Join(root, match)
		info, err := session.Stat(key)
		if err != nil {
			return nil, err
		}
		if info.IsDir() {
			continue
		}
		object := files.Object{Name: t.address.Name(shown + match), Key: key, Size: info.Size(), Version: version(info)}
		if summer, ok := session.(Checksummer); ok {
			sum, err := summer.Checksum(key)
			if err != nil {
				return nil, err
			}
			object.Tag = fmt.Sprintf("%d %x", info.Size(), sum)
		}
		objects = append(objects, object)
	}
	return objects, nil
}

func version(info fs.FileInfo) string {
	return fmt.Sprint(info.Size(), info.ModTime().UnixMilli())
}

func (t *tree) Get(ctx context.Context, object files.Object, offset int64) (io.ReadCloser, error) {
	l, err := t.borrow(ctx)
	if err != nil {
		return nil, err
	}
	file := &treeFile{tree: t, lease: l, object: object}
	if err = file.checkVersion(); err == nil {
		file.body, err = l.Open(object.Key, offset)
	}
	if err != nil {
		t.giveBack(l, false)
		return nil, refuseForbidden(err)
	}
	return file, nil
}

type treeFile struct {
	tree   *tree
	lease  *lease
	object files.Object
	body   io.ReadCloser
	// ended is true once body is closed, and sound if all went well until then.
	ended, sound bool
}

func (f *treeFile) Read(p []byte) (int, error) {
	n, err := f.body.Read(p)
	if err != io.EOF {
		return n, err
	}
	f.ended = true
	if err := f.body.Close(); err != nil {
		return n, fmt.Errorf("ending the transfer: %w", err)
	}
	if err := f.checkVersion(); err != nil {
		return n, fmt.Errorf("checking it after the transfer: %w", err)
	}
	f.sound = true
	return n, io.EOF
}

func (f *treeFile) checkVersion() error {
	info, err := f.lease.Stat(f.object.Key)
	if errors.Is(err, fs.ErrNotExist) || err == nil && version(info) != f.object.Version {
		return ErrChanged
	}
	return err
}

func (f *treeFile) Close() error {
	f.tree.giveBack(f.lease, f.sound)
	if !f.ended {
		_ = f.body.Close() // It complains that its connection was cut.
	}
	return nil
}

func refuseForbidden(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return model.Refusef("%w: check the user, and that it may read this", err)
	}
	return err
}

// sessionFS is as much of an fs.FS as a glob needs.
type sessionFS struct {
	session Session
	root    string
}

func (sessionFS) Open(string) (fs.File, error) { return nil, errors.ErrUnsupported }

func (s sessionFS) Stat(name string) (fs.FileInfo, error) {
	return s.session.Stat(path.Join(s.root, name))
}

func (s sessionFS) ReadDir(name string) ([]fs.DirEntry, error) {
	infos, err := s.session.ReadDir(path.Join(s.root, name))
	if err != nil {
		return nil, err
	}
	var entries []fs.DirEntry
	for _, info := range infos {
		if name := info.Name(); name != "." && name != ".." {
			entries = append(entries, fs.FileInfoToDirEntry(info))
		}
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}
