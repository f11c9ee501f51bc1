package files_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/files"
	"github.com/idemgraph/idemgraph/internal/source/sourcetest"
)

func write(t *testing.T, dir, name, content string) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func open(tb testing.TB, dir string, opts source.Options) source.Source {
	tb.Helper()
	return openIn(tb, files.Local{Dir: dir}, opts)
}

func openIn(tb testing.TB, store files.Store, opts source.Options) source.Source {
	tb.Helper()
	src, err := files.New(opts, store)
	if err != nil {
		tb.Fatal(err)
	}
	return src
}

func expect(t *testing.T, src source.Source, want string) source.Summary {
	t.Helper()
	records, summary, err := sourcetest.Read(t.Context(), src)
	if got := fmt.Sprint(records); err != nil || got != want {
		t.Errorf("got %s, %v, want %s", got, err, want)
	}
	return summary
}

func digest(t *testing.T, src source.Source) string {
	t.Helper()
	digest, err := src.Digest(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return digest
}

// watchedStore counts what is open, and can change what a store gives.
type watchedStore struct {
	files.Store
	tag                   string
	wrap                  func(io.Reader) io.Reader
	opened, open, mostNow int
}

func (s *watchedStore) List(ctx context.Context, pattern string) ([]files.Object, error) {
	objects, err := s.Store.List(ctx, pattern)
	for i := range objects {
		objects[i].Tag = s.tag
	}
	return objects, err
}

func (s *watchedStore) Open(ctx context.Context, object files.Object) (io.ReadCloser, error) {
	body, err := s.Store.Open(ctx, object)
	s.opened++
	s.open++
	s.mostNow = max(s.mostNow, s.open)
	watched := watchedBody{Reader: body, body: body, store: s}
	if s.wrap != nil {
		watched.Reader = s.wrap(body)
	}
	return watched, err
}

type watchedBody struct {
	io.Reader
	body  io.Closer
	store *watchedStore
}

func (b watchedBody) Close() error {
	b.store.open--
	return b.body.Close()
}

func TestGlobReadsOneFileAtATimeInOrder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "files [copy]")
	write(t, dir, "b.csv", "name;id\nOak;2\n")
	write(t, dir, "a/deep/a.csv", "id,name\n1,Elm\n")
	write(t, dir, "._b.csv", "\x00\x05\x16\x07")
	write(t, dir, "c[1].txt", "id\n3\n")
	store := &watchedStore{Store: files.Local{Dir: dir}}
	expect(t, openIn(t, store, source.Options{Path: "**/*.csv"}), `[{id:"1" name:"Elm"} {name:"Oak" id:"2"}]`)
	expect(t, open(t, dir, source.Options{Path: "c[1].txt"}), `[{id:"3"}]`)
	expect(t, open(t, filepath.Join(dir, "a"), source.Options{Path: "../b*.csv"}), `[{name:"Oak" id:"2"}]`)
	if store.mostNow != 1 || store.open != 0 {
		t.Errorf("%d files were open at once, and %d still are", store.mostNow, store.open)
	}
}

func TestDigestCoversNamesAndNotTimes(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "a.csv", "id\n1\n")
	src := open(t, dir, source.Options{Path: "*.csv"})
	before := digest(t, src)
	if err := os.Chtimes(filepath.Join(dir, "a.csv"), time.Unix(1, 0), time.Unix(1, 0)); err != nil || digest(t, src) != before {
		t.Errorf("the digest follows the time: %v", err)
	}
	if err := os.Rename(filepath.Join(dir, "a.csv"), filepath.Join(dir, "b.csv")); err != nil || digest(t, src) == before {
		t.Errorf("the digest ignores the name: %v", err)
	}
}

func TestTaggedObjectIsDigestedUnread(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "a.parquet", encoded(t, parquetFile, sourcetest.Row{ID: 1, Name: "Elm"}))
	store := &watchedStore{Store: files.Local{Dir: dir}, tag: "v1"}
	src := openIn(t, store, source.Options{Path: "a.parquet"})
	first := digest(t, src)
	if store.opened != 0 {
		t.Error("Digest opened the object")
	}
	if summary := expect(t, src, `[{id:1 name:"Elm"}]`); summary.Digest != first {
		t.Errorf("Read gives the digest %q, and Digest %q", summary.Digest, first)
	}
	if store.tag = "v2"; digest(t, src) == first {
		t.Error("the digest ignores the tag")
	}
}

func TestBrokenReadFailsAndMayBeRetried(t *testing.T) {
	dir := t.TempDir()
	rows := []sourcetest.Row{{ID: 1, Name: "Elm"}, {ID: 2, Name: "Oak"}}
	for file, encode := range map[string]encoder{"a.csv": delimited(','), "a.csv.gz": gzipped(delimited(',')), "a.json": jsonArray} {
		write(t, dir, file, encoded(t, encode, rows...))
		for _, end := range []error{io.EOF, io.ErrUnexpectedEOF, fmt.Errorf("connection: %w", io.EOF)} {
			store := &watchedStore{Store: files.Local{Dir: dir}, wrap: func(r io.Reader) io.Reader {
				return io.MultiReader(io.LimitReader(r, 14), iotest.ErrReader(end))
			}}
			_, _, err := sourcetest.Read(t.Context(), openIn(t, store, source.Options{Path: file}))
			if err == nil || errors.Is(err, model.ErrRefused) {
				t.Errorf("%s ending in %q: got %v, want a failure that is no refusal", file, end, err)
			}
		}
	}
}

func TestEveryCutOfACompressedFileIsRefused(t *testing.T) {
	dir := t.TempDir()
	for file, encode := range map[string]encoder{"a.jsonl.gz": gzipped(jsonLines), "a.jsonl.zst": zstandard(jsonLines)} {
		content := encoded(t, encode, sourcetest.Row{ID: 1, Name: "Elm"})
		for n := range len(content) {
			write(t, dir, file, content[:n])
			if _, _, err := sourcetest.Read(t.Context(), open(t, dir, source.Options{Path: file})); !errors.Is(err, model.ErrRefused) {
				t.Errorf("%s cut at %d: got %v, want a refusal", file, n, err)
			}
		}
	}
}

func TestDecompressionIsLimited(t *testing.T) {
	dir := t.TempDir()
	frame := encoded(t, zstandard(func(w io.Writer, _ []sourcetest.Row) error {
		_, err := io.WriteString(w, strings.Repeat("a,b\n", 1<<20))
		return err
	}))
	write(t, dir, "a.csv.zst", strings.Repeat(frame, 100))
	_, err := open(t, dir, source.Options{Path: "a.csv.zst"}).Read(t.Context(), "", func(*source.Chunk) error { return nil })
	if !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), "limit on decompression") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestEmptyFileIsReported(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "a.jsonl", "{}\n")
	write(t, dir, "b.jsonl", "\n")
	write(t, dir, "c.csv", "")
	write(t, dir, "d.json", "[]")
	names := source.HeaderOption{Names: []string{"id"}}
	for path, want := range map[string][2]string{"*.jsonl": {"[{}]", "b.jsonl"}, "c.csv": {"[]", "c.csv"}, "d.json": {"[]", ""}} {
		if got := expect(t, open(t, dir, source.Options{Path: path, Header: names}), want[0]).EmptyFile; got != want[1] {
			t.Errorf("%s: the empty file is %q, want %q", path, got, want[1])
		}
	}
}

func TestStandardInputHasNoDigest(t *testing.T) {
	for content, want := range map[string]string{
		"id\n1\n":  `[{id:"1"}]`,
		`{"id":1}`: `[{id:1}]`,
		encoded(t, workbook, sourcetest.Row{ID: 1, Name: "Elm"}): `[{id:1 name:"Elm"}]`,
	} {
		src := openIn(t, files.Local{Stdin: strings.NewReader(content)}, source.Options{Path: "-"})
		if before, after := digest(t, src), expect(t, src, want).Digest; before != "" || after != "" {
			t.Errorf("the digests are %q and %q", before, after)
		}
	}
}

func TestEncodings(t *testing.T) {
	dir := t.TempDir()
	for content, encoding := range map[string]string{
		"\xef\xbb\xbf\"k\"\në\n":      "",
		"\xef\xbb\xbfk\në\n":          "latin1",
		"\xff\xfek\x00\n\x00\xeb\x00": "",
		"\xfe\xff\x00k\x00\n\x00\xeb": "",
		"k\x00\n\x00\xeb\x00":         "utf-16le",
		"k\n\xeb":                     "windows-1252",
	} {
		write(t, dir, "a.csv", content)
		expect(t, open(t, dir, source.Options{Path: "a.csv", Encoding: encoding}), `[{k:"ë"}]`)
	}
}

func TestRefusals(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "sub/wide.csv", "k\x00\n\x00")
	for want, opts := range map[string]source.Options{
		"no file found at *.csv":      {Path: "*.csv"},
		"no file found at none/*.csv": {Path: "none/*.csv"},
		"sub is a folder":             {Path: "sub"},
		"encoding: utf-16le":          {Path: "sub/wide.csv"},
		"not an xlsx workbook":        {Path: "sub/wide.csv", Format: "xlsx"},
		`unknown format "xml"`:        {Format: "xml"},
		`unknown encoding "ansi"`:     {Encoding: "ansi"},
		"holds a quote":               {Delimiter: `"`},
	} {
		src, err := files.New(opts, files.Local{Dir: dir})
		if err == nil {
			_, _, err = sourcetest.Read(t.Context(), src)
		}
		if !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
}

func TestOtherKindsOfFileAreNamed(t *testing.T) {
	var archive, zipped bytes.Buffer
	tarWriter, zipWriter := tar.NewWriter(&archive), zip.NewWriter(&zipped)
	_, err := zipWriter.Create("a.csv")
	if err = errors.Join(err, zipWriter.Close(), tarWriter.WriteHeader(&tar.Header{Name: "a.csv"}), tarWriter.Close()); err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for want, content := range map[string]string{
		"a tar archive": archive.String(), "a ZIP archive": zipped.String(), "a web page": "<!DOCTYPE html>\n<p>Please, sign in",
		"an old or encrypted Excel workbook": "\xd0\xcf\x11\xe0\xa1\xb1",
	} {
		write(t, dir, "a.csv", content)
		if _, _, err := sourcetest.Read(t.Context(), open(t, dir, source.Options{Path: "a.csv"})); !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), "a.csv is "+want) {
			t.Errorf("%s: %v", want, err)
		}
	}
}

func TestContentShowsTheFormat(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "indented.txt", "[\n  {\n    \"id\": 1\n  }\n]\n")
	expect(t, open(t, dir, source.Options{Path: "indented.txt"}), "[{id:1}]")
	write(t, dir, "book.csv", encoded(t, workbook))
	expect(t, open(t, dir, source.Options{Path: "book.csv"}), "[]")
	mustard := strings.Repeat("x", 253) + "mustard"
	write(t, dir, "text.csv", "id\n"+mustard)
	expect(t, open(t, dir, source.Options{Path: "text.csv"}), `[{id:"`+mustard+`"}]`)
}
