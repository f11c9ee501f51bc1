package open

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
	"github.com/idemgraph/idemgraph/internal/source/sourcetest"
)

func TestLocalFiles(t *testing.T) {
	dir := t.TempDir()
	path := servertest.WriteFile(t, filepath.Join(dir, "a.csv"), "id\n1\n")
	for _, location := range []string{"a.csv", path, "file://" + path} {
		src, err := Source(t.Context(), source.Options{Path: location}, dir)
		servertest.Must(t, err)
		if records, _, err := sourcetest.Read(t.Context(), src); err != nil || sourcetest.Transcript(records) != `2 {id:"1"}` {
			t.Errorf("%s gives %v, %v", location, records, err)
		}
	}
}

func TestPicksADriverAndConnectsToNothing(t *testing.T) {
	for want, opts := range map[string]source.Options{
		"*stream.Topic": {URL: "KAFKA+SSL://127.0.0.1:1/orders"},
		"*sql.Query":    {Path: "shop.db", Query: "SELECT 1"},
		"io.Closer":     {Path: "sftp://127.0.0.1:1/*.csv"},
	} {
		if src, err := Source(t.Context(), opts, ""); err != nil || !strings.Contains(fmt.Sprintf("%T", src), want) {
			t.Errorf("%+v gives %T, %v, want %s", opts, src, err, want)
		}
	}
}

func TestRefusalsNameTheCureAndNoPassword(t *testing.T) {
	t.Setenv("OSS_ENDPOINT", "")
	for hint, opts := range map[string]source.Options{
		"use s3, oss":         {Path: "smb://ann:hush@host/a.csv"},
		"as path":             {URL: "https://ann:hush@host/a.csv"},
		"needs a query":       {URL: "postgres://ann:hush@host/shop?password=hush"},
		"URL's parameters":    {URL: "postgres://ann:hush@host/shop?sslmode=hush", Query: "SELECT 1"},
		"as a URL":            {URL: "host=db user=ann password=hush", Query: "SELECT 1"},
		"such as postgres://": {URL: "ann:hush@tcp(host)/shop", Query: "SELECT 1"},
		"use postgres://":     {URL: "oracle://ann:hush@host/shop", Query: "SELECT 1"},
		"HOST:PORT/TOPIC":     {URL: "kafka://ann:hush@host/t?password=hush"},
		"kept by its broker":  {URL: "kafka://ann:hush@host/t", Cursor: "id"},
		"have to be JSON":     {URL: "kafka://ann:hush@host/t", Format: "csv"},
		"such as 30m":         {URL: "kafka://ann:hush@host/t", Wait: "long"},
		"scram-sha-256":       {URL: "kafka://ann:hush@host/t", Connect: source.Connect{SASL: "gssapi"}},
		"TENANT/NAMESPACE":    {URL: "pulsar://ann:hush@host/a/b"},
		"OSS_ENDPOINT":        {Path: "oss://ann:hush@bucket/a.csv"},
		"glob is malformed":   {Path: "ftp://ann:hush@host/[.csv"},
	} {
		_, err := Source(t.Context(), opts, "")
		if !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), hint) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%+v gives %v, want a refusal that says %q", opts, err, hint)
		}
	}
}
