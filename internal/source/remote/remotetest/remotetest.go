// Package remotetest is the suite that defines a store of remote files.
package remotetest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/files"
	"github.com/idemgraph/idemgraph/internal/source/remote"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
	"github.com/idemgraph/idemgraph/internal/source/sourcetest"
)

// Server is a running server and the means to change it.
type Server struct {
	New remote.StoreMaker
	// URL is a folder, and ends in a slash.
	URL string
	// Connect gets in, and Wrong does not.
	Connect, Wrong source.Connect
	// Put writes a file under URL.
	Put func(t *testing.T, name string, content []byte)
	// Break ends the open connections and leaves the server running. It may be nil.
	Break func(t *testing.T)
	// Kill ends the server for good.
	Kill func()
	// Tags is true if the store proves content, and Globs if it can list.
	Tags, Globs bool
	// PageSize is the length of one page of a listing, or 0.
	PageSize int
}

// Run tests the store, and kills the server.
func Run(t *testing.T, s Server) {
	places := 0
	sourcetest.Run(t, func(t *testing.T) sourcetest.Harness {
		places++
		name := fmt.Sprintf("suite/rows %d.jsonl", places)
		return sourcetest.Harness{Source: s.Source(t, name, s.Connect), Put: func(rows []sourcetest.Row) {
			var lines bytes.Buffer
			for _, row := range rows {
				name, err := json.Marshal(row.Name)
				servertest.Must(t, err)
				fmt.Fprintf(&lines, "{\"id\":%d,\"name\":%s}\n", row.ID, name)
			}
			s.Put(t, name, lines.Bytes())
		}}
	})
	t.Run("WrongCredentialsAreRefused", s.wrongCredentials)
	t.Run("TagsFollowContent", s.tagsFollowContent)
	if s.Globs {
		t.Run("Globs", s.globs)
	}
	if s.PageSize > 0 {
		t.Run("ListsPastOnePage", s.listsPastOnePage)
	}

	// It is larger than all the buffers on its way.
	large := make([]byte, 32<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(large)
	s.Put(t, "large", large)
	t.Run("ReplacedAfterListingFails", s.replacedAfterListing)
	if s.Break != nil {
		t.Run("BrokenDownloadContinues", func(t *testing.T) {
			if got, err := s.interrupted(t, func() { s.Break(t) }); err != nil || !bytes.Equal(got, large) {
				t.Fatalf("got %d bytes that are not the file's %d, and the error %v", len(got), len(large), err)
			}
		})
		t.Run("VersionsAreNotSpliced", func(t *testing.T) {
			_, err := s.interrupted(t, func() {
				s.Break(t)
				s.Put(t, "large", large[1:])
			})
			if !errors.Is(err, remote.ErrChanged) {
				t.Fatalf("got %v, want ErrChanged", err)
			}
		})
	}
	t.Run("KilledServerIsNoCleanEnd", func(t *testing.T) {
		got, err := s.interrupted(t, s.Kill)
		if err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, model.ErrRefused) {
			t.Fatalf("after %d bytes got %v, want a failure that may pass", len(got), err)
		}
	})
}

// Source opens a file or a glob under the server's URL.
func (s Server) Source(t *testing.T, pattern string, connect source.Connect) source.Source {
	t.Helper()
	src, err := remote.Open(source.Options{Path: s.URL + pattern, Connect: connect}, "", s.New)
	servertest.Must(t, err)
	t.Cleanup(func() { servertest.Must(t, src.(io.Closer).Close()) })
	return src
}

// CheckRead fails unless connect can read a file.
func (s Server) CheckRead(t *testing.T, connect source.Connect) {
	t.Helper()
	s.Put(t, "one.csv", []byte("id\n1\n"))
	records, _, err := sourcetest.Read(t.Context(), s.Source(t, "one.csv", connect))
	if got := sourcetest.Transcript(records); err != nil || got != `2 {id:"1"}` {
		t.Fatalf("read %q, %v", got, err)
	}
}

// CheckRefused fails unless connect is refused with that hint and with no secret.
func (s Server) CheckRefused(t *testing.T, connect source.Connect, hint string) {
	t.Helper()
	s.Put(t, "one.csv", []byte("id\n1\n"))
	_, _, err := sourcetest.Read(t.Context(), s.Source(t, "one.csv", connect))
	if !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), hint) ||
		connect.Password != "" && strings.Contains(err.Error(), connect.Password) {
		t.Fatalf("got %v, want a refusal that says %q and holds no password", err, hint)
	}
}

func (s Server) list(t *testing.T, pattern string) (*remote.Store, []files.Object) {
	t.Helper()
	address, err := remote.Parse(s.URL+pattern, s.Connect, "")
	servertest.Must(t, err)
	store, err := s.New(address)
	servertest.Must(t, err)
	t.Cleanup(func() { servertest.Must(t, store.Close()) })
	objects, err := store.List(t.Context(), "")
	servertest.Must(t, err)
	return store, objects
}

func (s Server) names(t *testing.T, pattern string) []string {
	t.Helper()
	_, objects := s.list(t, pattern)
	folder, err := remote.Parse(s.URL, s.Connect, "")
	servertest.Must(t, err)
	var names []string
	for _, object := range objects {
		names = append(names, strings.TrimPrefix(object.Name, folder.String()))
	}
	slices.Sort(names)
	return names
}

func (s Server) wrongCredentials(t *testing.T) { s.CheckRefused(t, s.Wrong, "check the") }

func (s Server) tagsFollowContent(t *testing.T) {
	var tags []string
	for _, content := range []string{"Elm", "Oak"} {
		s.Put(t, "tagged", []byte(content))
		for range 2 {
			_, objects := s.list(t, "tagged")
			tags = append(tags, objects[0].Tag)
		}
	}
	if tags[0] != tags[1] || tags[2] != tags[3] || s.Tags != (tags[1] != tags[2]) {
		t.Fatalf("two looks at each of two contents give the tags %q", tags)
	}
}

func (s Server) globs(t *testing.T) {
	for _, name := range []string{
		"a.csv", "b c.csv", "b.json", "[1].csv", "1.csv", "x=1/c.csv", "x=2/deep/é.csv", "dir.csv/d.txt",
		".a.csv", "x=2/.staging/e.csv",
	} {
		s.Put(t, "glob/"+name, []byte("id\n"))
	}
	for pattern, want := range map[string][]string{
		"*.csv":        {"1.csv", "[1].csv", "a.csv", "b c.csv"},
		"?.{csv,json}": {"1.csv", "a.csv", "b.json"},
		"x=*/*.csv":    {"x=1/c.csv"},
		"x=2/**/*.csv": {"x=2/deep/é.csv"},
		"[1].csv":      {"[1].csv"},
		".*.csv":       {".a.csv"},
		"none/*.csv":   nil,
	} {
		for i := range want {
			want[i] = "glob/" + want[i]
		}
		if got := s.names(t, "glob/"+pattern); !slices.Equal(got, want) {
			t.Errorf("%s matches %q, want %q", pattern, got, want)
		}
	}
	if _, err := s.Source(t, "glob/", s.Connect).Digest(t.Context()); !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), "glob/*.csv") {
		t.Errorf("a folder gives %v, want a refusal that shows a glob", err)
	}
}

func (s Server) listsPastOnePage(t *testing.T) {
	want := make([]string, s.PageSize+5)
	for i := range want {
		want[i] = fmt.Sprintf("many/%04d.csv", i)
		s.Put(t, want[i], nil)
	}
	if got := s.names(t, "many/*.csv"); !slices.Equal(got, want) {
		t.Fatalf("listed %d names that are not the %d files'", len(got), len(want))
	}
}

func (s Server) replacedAfterListing(t *testing.T) {
	s.Put(t, "replaced", []byte("Elm"))
	store, objects := s.list(t, "replaced")
	s.Put(t, "replaced", []byte("Maple"))
	if got, err := download(t.Context(), store, objects[0], func() {}); !errors.Is(err, remote.ErrChanged) {
		t.Fatalf("got %q, %v, want ErrChanged", got, err)
	}
}

// interrupted downloads the large file, and calls mishap after its first byte.
func (s Server) interrupted(t *testing.T, mishap func()) ([]byte, error) {
	store, objects := s.list(t, "large")
	return download(t.Context(), store, objects[0], mishap)
}

func download(ctx context.Context, store *remote.Store, object files.Object, afterFirstByte func()) ([]byte, error) {
	body, err := store.Open(ctx, object)
	if err != nil {
		return nil, err
	}
	var got bytes.Buffer
	if _, err = io.CopyN(&got, body, 1); err == nil {
		afterFirstByte()
		_, err = got.ReadFrom(body)
	}
	return got.Bytes(), errors.Join(err, body.Close())
}

// PutIn is a Server.Put for a server that shows a local folder.
func PutIn(dir string) func(*testing.T, string, []byte) {
	return func(t *testing.T, name string, content []byte) {
		servertest.WriteFile(t, dir+"/"+name, string(content))
	}
}
