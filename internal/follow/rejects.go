package follow

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/report"
)

const (
	// rejectExamples is how many rejects the report itself shows.
	rejectExamples = 5
	// maxPendingBytes of rejects are written without waiting for the batch's end.
	maxPendingBytes = 4 << 20
)

// rejects only ever adds to its file, since a message is not read a second time.
// It opens the file for each batch, so that processes can share it and it can be
// rotated.
type rejects struct {
	path     string
	onReject func(report.Reject)
	totals   *totals
	pending  bytes.Buffer
	// err is the first failure to write.
	err error
}

func newRejects(task *engine.Task, totals *totals) *rejects {
	r := &rejects{path: task.RejectsFile, onReject: task.OnReject, totals: totals}
	if r.path == "" && task.StateDir != "" {
		r.path = filepath.Join(task.StateDir, url.QueryEscape(task.Job.Name)+".rejects.jsonl")
	}
	return r
}

func (r *rejects) add(reject report.Reject) {
	if len(r.totals.Examples) < rejectExamples {
		place := fmt.Sprintf("%s:%d", reject.Source, reject.Line)
		r.totals.Examples = append(r.totals.Examples, report.Example{Kind: "reject", Place: place, Detail: reject.Reason})
	}
	if r.onReject != nil {
		r.onReject(reject)
	}
	if r.path != "" {
		encoder := json.NewEncoder(&r.pending)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(reject) // A reject always encodes.
	}
	if r.pending.Len() > maxPendingBytes {
		_ = r.flush() // The next one returns the error too.
	}
}

// flush returns once the rejects so far are on disk.
func (r *rejects) flush() error {
	defer r.pending.Reset()
	if r.pending.Len() == 0 || r.err != nil {
		return r.err
	}
	if err := appendTo(r.path, r.pending.Bytes()); err != nil {
		r.err = fmt.Errorf("write the rejects: %w", err)
		return r.err
	}
	r.totals.RejectsFile = r.path
	return nil
}

func appendTo(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}
