// Package sftp reads from SFTP servers, whose host keys it always checks.
package sftp

import (
	"bufio"
	"errors"
	"io"
	"io/fs"

	"github.com/pkg/sftp"

	"github.com/idemgraph/idemgraph/internal/source/remote"
)

// readAhead is how much is asked for at once, which hides the round trips.
const readAhead = 2 << 20

// New returns the store of sftp://USER@HOST:PORT/PATH.
func New(address remote.Address) (*remote.Store, error) {
	return remote.NewTree(address, func(dial remote.DialFunc) (remote.Session, error) {
		connection, err := login(address, dial)
		if err != nil {
			return nil, err
		}
		client, err := sftp.NewClient(connection)
		if err != nil {
			return nil, err
		}
		return session{client}, nil
	})
}

type session struct{ *sftp.Client }

func (s session) Home() (string, error) { return s.Getwd() }

func (s session) Open(path string, offset int64) (io.ReadCloser, error) {
	file, err := s.Client.Open(path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{bufio.NewReaderSize(file, readAhead), file}, nil
}
