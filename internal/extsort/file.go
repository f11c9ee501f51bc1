package extsort

import (
	"errors"
	"fmt"
	"os"
	"sync"
)

// pageBytes aligns what is written. To write part of a page that has left its
// cache, the system would first have to read the rest.
const pageBytes = 4 << 10

func wholePages(size int) int { return (size + pageBytes - 1) &^ (pageBytes - 1) }

// spillFile is a temporary file, made on first need. Writing over what has been
// released costs a fraction of growing it.
type spillFile struct {
	dir string
	// slotBytes is the size of the places that can be used again.
	slotBytes int

	mu       sync.Mutex
	file     *os.File
	unlinked bool
	end      int64
	holes    []int64
}

func (f *spillFile) takesSlot(size int) bool { return size > f.slotBytes/4 && size <= f.slotBytes }

// write stores data. If it has the capacity, its last page is written whole.
func (f *spillFile) write(data []byte) (Block, error) {
	size := len(data)
	offset, err := f.reserve(size)
	if err == nil {
		_, err = f.file.WriteAt(data[:min(wholePages(size), cap(data))], offset)
	}
	if err != nil {
		return Block{}, fmt.Errorf("write temporary file (TMPDIR chooses the folder): %w", err)
	}
	return Block{offset: offset, size: size}, nil
}

func (f *spillFile) reserve(size int) (offset int64, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		file, err := os.CreateTemp(f.dir, "idemgraph-sort-")
		if err != nil {
			return 0, err
		}
		// Unlinked at once, where the system allows it, so a kill leaves nothing.
		f.file, f.unlinked = file, os.Remove(file.Name()) == nil
	}
	offset = f.end
	switch last := len(f.holes) - 1; {
	case !f.takesSlot(size):
		f.end += int64(wholePages(size))
	case last >= 0:
		offset, f.holes = f.holes[last], f.holes[:last]
	default:
		f.end += int64(f.slotBytes)
	}
	return offset, nil
}

func (f *spillFile) read(into []byte, offset int64) error {
	if _, err := f.file.ReadAt(into, offset); err != nil {
		return fmt.Errorf("read temporary file: %w", err)
	}
	return nil
}

func (f *spillFile) release(b Block) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.takesSlot(b.size) {
		f.holes = append(f.holes, b.offset)
	}
}

func (f *spillFile) size() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.end
}

func (f *spillFile) close() error {
	if f.file == nil {
		return nil
	}
	err := f.file.Close()
	if !f.unlinked {
		err = errors.Join(err, os.Remove(f.file.Name()))
	}
	return err
}
