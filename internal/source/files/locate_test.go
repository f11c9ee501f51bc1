package files_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/files"
)

func TestChunksSayWhereTheirTextIs(t *testing.T) {
	const records = 3 * source.ChunkBytes / 8
	for name, c := range map[string]struct {
		content string
		located bool
	}{
		"titled.csv":  {"\ufeffExport\r\n\r\nid,name\r\n" + strings.Repeat("1,abcd\r\n", records), true},
		"lines.jsonl": {strings.Repeat("{\"a\":1}\n", records), true},
		"array.json":  {"\ufeff [" + strings.Repeat(`{"a":1},`, records) + "{}]", true},
		"utf16.csv":   {"\xff\xfea\x00\n\x001\x00\n\x00", false},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), name)
			if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
				t.Fatal(err)
			}
			src, err := files.New(source.Options{Path: path}, files.Local{})
			if err != nil {
				t.Fatal(err)
			}
			chunks := 0
			_, err = src.Read(t.Context(), "", func(chunk *source.Chunk) error {
				located := chunk.Path == path && bytes.HasPrefix([]byte(c.content[chunk.Offset:]), chunk.Text)
				if chunks++; located != c.located || !located && chunk.Path != "" {
					t.Errorf("chunk %d is said to be at %d in %q", chunks, chunk.Offset, chunk.Path)
				}
				return nil
			})
			if err != nil || chunks == 0 {
				t.Errorf("%d chunks, error %v", chunks, err)
			}
		})
	}
}
