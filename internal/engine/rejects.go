package engine

import (
	"bufio"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/idemgraph/idemgraph/internal/report"
)

// rejectsFile holds one run's rejects, and does not exist if it had none. A path
// that is a link, a pipe or a device is only written to.
type rejectsFile struct {
	path string
	// movable is true if the user did not choose the path.
	movable bool
	file    *os.File
	out     *bufio.Writer
	encoder *json.Encoder
}

func (f *rejectsFile) special() bool {
	info, err := os.Lstat(f.path)
	return err == nil && !info.Mode().IsRegular()
}

func (f *rejectsFile) open() (err error) {
	if f.special() {
		f.file, err = os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	} else if err = os.MkdirAll(filepath.Dir(f.path), 0o700); err == nil {
		// A new file, so that only its owner can read it whatever was there before.
		f.file, err = os.CreateTemp(filepath.Dir(f.path), ".rejects-")
	}
	if err != nil && f.movable {
		// A run that keeps no state may start from a folder that it cannot write.
		if f.file, err = os.CreateTemp("", "idemgraph-rejects-*.jsonl"); err == nil {
			f.path = f.file.Name()
		}
	}
	f.out = bufio.NewWriter(f.file)
	f.encoder = json.NewEncoder(f.out)
	f.encoder.SetEscapeHTML(false)
	return err
}

func (f *rejectsFile) add(reject report.Reject) error {
	if f.path == "" {
		return nil
	}
	if f.file == nil {
		if err := f.open(); err != nil {
			return err
		}
	}
	return f.encoder.Encode(reject)
}

func (f *rejectsFile) close() error {
	if f.file == nil {
		return f.removeStale()
	}
	err := errors.Join(f.out.Flush(), f.file.Close())
	switch {
	case f.file.Name() == f.path:
		return err
	case err != nil:
		return errors.Join(err, os.Remove(f.file.Name()))
	default:
		return os.Rename(f.file.Name(), f.path)
	}
}

func (f *rejectsFile) removeStale() error {
	if f.path == "" || f.special() {
		return nil
	}
	if err := os.Remove(f.path); !errors.Is(err, fs.ErrNotExist) && !f.movable {
		return err
	}
	return nil
}
