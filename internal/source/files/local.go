package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/idemgraph/idemgraph/internal/model"
)

// stdinPath is the path that stands for standard input.
const stdinPath = "-"

// Local is the Store of this machine's files and of standard input.
type Local struct {
	// Dir is where relative paths start.
	Dir string
	// Stdin is what the path "-" reads. Nil means os.Stdin.
	Stdin io.Reader
}

// List implements Store. A file that has the pattern as its very name wins over
// the pattern's meaning as a glob. As in a shell, wildcards pass over names that
// start with a dot.
func (l Local) List(_ context.Context, pattern string) ([]Object, error) {
	if pattern == stdinPath {
		return []Object{{Name: "standard input", Key: stdinPath, Size: UnknownSize, Once: true}}, nil
	}
	if info, err := os.Stat(l.resolve(pattern)); err == nil {
		if info.IsDir() {
			return nil, model.Refusef("%s is a folder: name its files with a glob, such as %s",
				pattern, filepath.Join(pattern, "*.csv"))
		}
		return []Object{l.object(pattern, info)}, nil
	} else if errors.Is(err, fs.ErrPermission) {
		return nil, model.Refusef("%w", err)
	}

	base, glob := doublestar.SplitPattern(filepath.ToSlash(filepath.Clean(pattern)))
	matches, err := doublestar.Glob(os.DirFS(l.resolve(base)), glob, doublestar.WithFailOnIOErrors(), doublestar.WithNoHidden())
	if err != nil {
		return nil, model.Refusef("listing %s: %w", pattern, err)
	}
	var objects []Object
	for _, match := range matches {
		name := filepath.Join(base, match)
		info, err := os.Stat(l.resolve(name))
		if err != nil {
			return nil, model.Refusef("listing %s: %w", pattern, err)
		}
		if !info.IsDir() {
			objects = append(objects, l.object(name, info))
		}
	}
	return objects, nil
}

// Open implements Store.
func (l Local) Open(ctx context.Context, object Object) (io.ReadCloser, error) {
	if object.Key == stdinPath {
		if l.Stdin == nil {
			return interruptible(ctx, os.Stdin), nil
		}
		return interruptible(ctx, l.Stdin), nil
	}
	file, err := os.Open(l.resolve(object.Key))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, model.Refusef("%w", err)
	}
	if err != nil {
		return nil, err
	}
	if object.Once {
		// Closing a named pipe ends a read that waits on it.
		context.AfterFunc(ctx, func() { _ = file.Close() })
	}
	return file, nil
}

// interruptible returns a reader that gives up with ctx, even while r is silent.
func interruptible(ctx context.Context, r io.Reader) io.ReadCloser {
	out, in := io.Pipe()
	stop := context.AfterFunc(ctx, func() { in.CloseWithError(context.Cause(ctx)) })
	go func() {
		defer stop()
		_, err := io.Copy(in, r)
		in.CloseWithError(err)
	}()
	return out
}

func (l Local) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(l.Dir, path)
}

func (l Local) object(name string, info fs.FileInfo) Object {
	if !info.Mode().IsRegular() {
		return Object{Name: name, Key: name, Size: UnknownSize, Once: true}
	}
	return Object{Name: name, Key: name, Size: info.Size()}
}
