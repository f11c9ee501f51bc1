package files

import (
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
)

// maxZstdWindow is the most that the zstd command accepts by default.
const maxZstdWindow = 128 << 20

// compression is a way in which a whole file is packed.
type compression struct {
	name       string
	extensions []string
	magic      string
	open       func(io.Reader) (io.ReadCloser, error)
}

var compressions = []*compression{
	{"gzip", []string{"gz", "gzip"}, "\x1f\x8b", func(r io.Reader) (io.ReadCloser, error) {
		return gzip.NewReader(r)
	}},
	{"zstd", []string{"zst", "zstd"}, "\x28\xb5\x2f\xfd", func(r io.Reader) (io.ReadCloser, error) {
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}},
}

// unpacker reads the bytes that a compressed object stands for.
type unpacker struct {
	io.ReadCloser
	packing *compression
	stored  *content
	size    int64
}

// unpack opens r, which reads stored.
func (c *compression) unpack(r io.Reader, stored *content) (*unpacker, error) {
	u := &unpacker{packing: c, stored: stored}
	var err error
	if u.ReadCloser, err = c.open(r); err != nil {
		return nil, u.damaged(err)
	}
	return u, nil
}

func (u *unpacker) Read(p []byte) (int, error) {
	n, err := u.ReadCloser.Read(p)
	u.size += int64(n)
	switch {
	case source.Inflated(u.stored.size, u.size):
		return n, model.Refusef("%s unpacks to far more than real data does, past the limit on decompression: "+
			"if it is sound, unpack it first", u.stored.object.Name)
	case err == nil, errors.Is(err, io.EOF) && u.stored.size > 0:
		return n, err
	}
	return n, u.damaged(err)
}

func (u *unpacker) damaged(err error) error {
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return model.Refusef("%s is cut short, damaged or not %s (%w): get the file again", u.stored.object.Name, u.packing.name, err)
}
