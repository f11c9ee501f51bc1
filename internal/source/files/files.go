// Package files reads records from the files of a Store. It lists them, digests
// them, takes off their compression and chooses their format.
package files

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/encoding"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/csv"
	"github.com/idemgraph/idemgraph/internal/source/text"
)

// Set is the source of the files that one path names.
type Set struct {
	opts    source.Options
	store   Store
	charset encoding.Encoding
}

// New returns the source of the files that opts.Path names in store. It checks
// the options, and touches no file. The path is shown in messages, so it holds no
// secret.
func New(opts source.Options, store Store) (*Set, error) {
	if opts.Format != "" {
		format, ok := formatByName[strings.ToLower(opts.Format)]
		if !ok {
			return nil, model.Refusef("unknown format %q: use one of %s", opts.Format, strings.Join(source.Formats, ", "))
		}
		opts.Format = format
	}
	if _, err := csv.Delimiter(opts.Delimiter); err != nil {
		return nil, err
	}
	charset, err := text.Charset(opts.Encoding)
	if err != nil {
		return nil, err
	}
	return &Set{opts: opts, store: store, charset: charset}, nil
}

// Narrow implements source.Narrower.
func (f *Set) Narrow(fields []string) { f.opts.Fields = fields }

// Digest implements source.Source.
func (f *Set) Digest(ctx context.Context) (string, error) {
	objects, err := f.list(ctx)
	if err != nil || slices.ContainsFunc(objects, readOnce) {
		return "", err
	}
	proofs := make([]string, len(objects))
	for i, object := range objects {
		if proofs[i], err = f.prove(ctx, object); err != nil {
			return "", err
		}
	}
	return digest(objects, proofs), nil
}

// Read implements source.Source. It has one file open at a time.
func (f *Set) Read(ctx context.Context, _ string, emit func(*source.Chunk) error) (source.Summary, error) {
	objects, err := f.list(ctx)
	if err != nil {
		return source.Summary{}, err
	}
	var summary source.Summary
	var order columnOrder
	proofs := make([]string, len(objects))
	for i, object := range objects {
		empty := true
		proofs[i], err = f.readObject(ctx, object, func(chunk *source.Chunk) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := order.check(chunk); err != nil {
				return err
			}
			empty = false
			return emit(chunk)
		})
		if err != nil {
			return source.Summary{}, err
		}
		if empty {
			summary.EmptyFile = object.Name
		}
	}
	if !slices.ContainsFunc(objects, readOnce) {
		summary.Digest = digest(objects, proofs)
	}
	return summary, nil
}

// Size implements source.Sizer. Only plain text is as long as its chunks.
func (f *Set) Size(ctx context.Context) int64 {
	objects, err := f.list(ctx)
	if err != nil {
		return 0
	}
	var total int64
	for _, object := range objects {
		format, packing := f.declared(object.Name)
		if object.Size == UnknownSize || packing != nil || tableReaders[format] != nil {
			return 0
		}
		total += object.Size
	}
	return total
}

// Find implements source.Finder.
func (f *Set) Find(ctx context.Context) error {
	_, err := f.list(ctx)
	return err
}

// list returns the objects in the order of their names. There is at least one.
func (f *Set) list(ctx context.Context) ([]Object, error) {
	objects, err := f.store.List(ctx, f.opts.Path)
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, model.Refusef("no file found at %s: check the path; in a job, it starts at the job file's folder", f.opts.Path)
	}
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Name, b.Name) })
	return objects, nil
}

// prove returns a text that stands for the object's content.
func (f *Set) prove(ctx context.Context, object Object) (string, error) {
	if object.Tag != "" {
		return object.Tag, nil
	}
	body, err := f.store.Open(ctx, object)
	if err != nil {
		return "", err
	}
	defer closeRead(body)
	return newContent(ctx, object, body).finish()
}

func digest(objects []Object, proofs []string) string {
	hash := xxh3.New()
	for i, object := range objects {
		_, _ = fmt.Fprintf(hash, "%q%q", object.Name, proofs[i]) // Hashing cannot fail.
	}
	return hexSum(hash)
}

func hexSum(hash *xxh3.Hasher) string {
	sum := hash.Sum128().Bytes()
	return hex.EncodeToString(sum[:])
}

func readOnce(object Object) bool { return object.Once }
