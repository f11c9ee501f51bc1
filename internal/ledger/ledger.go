// Package ledger is a job's cache of what the graph holds: for each key, a
// fingerprint of its row.
//
// A ledger is a stack of immutable, sorted, checksummed layers, and a manifest
// that is replaced atomically. A run adds one layer with only the keys that it
// changes, before its first write, and each checkpoint records which of those
// changes are done. Nothing is synced: whatever a power cut damages fails its
// checksum or no longer matches the marker, and is dropped.
package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
)

// Format is the version of the manifest and its layers.
const Format = 1

const (
	manifestName = "manifest"
	layerSuffix  = ".ledger"
)

// Ledger is the state of one job in one folder. Its fields are the manifest:
// changes to them last once Save has succeeded.
type Ledger struct {
	Format int `json:"format"`
	// Run and Checkpoint are the marker's token when the ledger was last true.
	Run        string `json:"run"`
	Checkpoint int64  `json:"checkpoint"`
	// Running is true from a run's first write until its last is over.
	Running bool `json:"running,omitempty"`
	// Unfinished is true from then until some run has written all that it had to.
	Unfinished bool `json:"unfinished,omitempty"`
	// Until, if not 0, is the Unix second up to which some entry may be
	// overwritten by a late request.
	Until  int64             `json:"until,omitempty"`
	Labels map[string]*Label `json:"labels"`
	// Cursors holds where each incremental source goes on, by its identity.
	Cursors map[string]string `json:"cursors,omitempty"`
	// Last is set while the same inputs are sure to change nothing.
	Last   *LastRun `json:"last,omitempty"`
	Layers []*layer `json:"layers"`
	// NextLayer is the number of the next layer.
	NextLayer int `json:"next_layer"`

	dir   string
	delta *Delta
}

// Label says how far a label's entries can be relied on.
type Label struct {
	// Shape is a digest of what the prints depend on.
	Shape string `json:"shape"`
	// Since is the first layer whose entries count.
	Since int `json:"since"`
	// Complete is true if every row of the label has an entry.
	Complete bool `json:"complete,omitempty"`
	// Provisional is true if the entries were read from the graph while some
	// request could still land. They are good for that run only.
	Provisional bool `json:"provisional,omitempty"`
	// Unchecked is true while half edges may be waiting to be mended.
	Unchecked bool `json:"unchecked,omitempty"`
}

// LastRun is a complete run that left nothing to try again.
type LastRun struct {
	// Inputs is a digest of the sources, the job, the schema and the program.
	Inputs string        `json:"inputs"`
	Report report.Report `json:"report"`
}

// New returns an empty ledger that is to be saved in dir.
func New(dir string) *Ledger { return &Ledger{Format: Format, Labels: map[string]*Label{}, dir: dir} }

// Load reads what was saved, if anything, and changes nothing in the folder. An
// error says why the ledger is still empty.
func (l *Ledger) Load() error {
	err := l.load()
	if err != nil {
		l.Reset()
	}
	if errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrDamaged) {
		return nil
	}
	return err
}

func (l *Ledger) load() error {
	path := filepath.Join(l.dir, manifestName)
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	sum, body, _ := bytes.Cut(data, []byte("\n"))
	if string(sum) != checksum(body) {
		return fmt.Errorf("%w: %s: wrong checksum", ErrDamaged, path)
	}
	if err := json.Unmarshal(body, l); err != nil || l.Format != Format {
		return fmt.Errorf("%s is not in state format %d", path, Format)
	}
	for _, layer := range l.Layers {
		if err := layer.open(l.layerPath(layer.Number)); err != nil {
			return err
		}
	}
	return nil
}

func checksum(body []byte) string { return fmt.Sprintf("%016x", xxh3.Hash(body)) }

func (l *Ledger) layerPath(number int) string {
	return filepath.Join(l.dir, fmt.Sprintf("%06d%s", number, layerSuffix))
}

// Reset forgets everything.
func (l *Ledger) Reset() {
	l.Close()
	next := l.NextLayer
	*l = *New(l.dir)
	l.NextLayer = next
}

// Restart voids a label's entries, and with them the cursors, and returns its
// new, empty record.
func (l *Ledger) Restart(label, shape string) *Label {
	l.Labels[label], l.Last, l.Cursors = &Label{Shape: shape, Since: l.NextLayer}, nil, nil
	return l.Labels[label]
}

// Verify reads every block, so that damage is found before it matters.
func (l *Ledger) Verify() (err error) {
	var buffer []byte
	for _, layer := range l.Layers {
		for _, runs := range layer.runs {
			for _, run := range runs {
				for _, block := range run.Blocks {
					if buffer, err = layer.read(block, buffer); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

// Sample returns up to n keys of a label that should be in the graph.
func (l *Ledger) Sample(label string, edges bool, n int) ([]model.Key, error) {
	var keys []model.Key
	var c Cursor
	for bucket := 0; bucket < Buckets && len(keys) < n; bucket++ {
		for c.Open(l, label, bucket); c.Head != nil; c.Next() {
			if c.Head.State == Present && (model.DecodeKey(c.Head.Key).Dst != nil) == edges {
				keys = append(keys, model.DecodeKey(bytes.Clone(c.Head.Key)))
				break
			}
		}
	}
	return keys, c.Err()
}

// NewDelta begins the next layer. It does not count until it is pushed.
func (l *Ledger) NewDelta() *Delta {
	l.delta = &Delta{path: l.layerPath(l.NextLayer), layer: layer{Number: l.NextLayer, runs: map[string][]run{}}}
	return l.delta
}

// Push makes the delta the top layer, with none of its ops done, and returns
// the outcome to keep up to date.
func (l *Ledger) Push(d *Delta) (*Outcome, error) {
	if d.Empty() {
		return new(Outcome), nil
	}
	if err := d.finish(); err != nil {
		return nil, fmt.Errorf("write state: %w", err)
	}
	l.Layers, l.delta = append(l.Layers, &d.layer), nil
	l.NextLayer++
	return &d.layer.Outcome, nil
}

// Abandon records that the run which was Running died, and that its requests
// may land until the given Unix second.
func (l *Ledger) Abandon(until int64) {
	if top := len(l.Layers) - 1; top >= 0 {
		l.Layers[top].Outcome.Until = until
	}
	l.Running, l.Until = false, max(l.Until, until)
}

// Save replaces the manifest, and removes the files that it no longer names.
func (l *Ledger) Save() error {
	body, err := json.Marshal(l)
	if err != nil {
		return err
	}
	path := filepath.Join(l.dir, manifestName)
	if err = os.WriteFile(path+".new", slices.Concat([]byte(checksum(body)+"\n"), body), 0o600); err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil {
		return fmt.Errorf("write state: %w", err)
	}
	return l.removeUnused()
}

func (l *Ledger) removeUnused() error {
	files, err := os.ReadDir(l.dir)
	for _, file := range files {
		path := filepath.Join(l.dir, file.Name())
		used := slices.ContainsFunc(l.Layers, func(layer *layer) bool { return l.layerPath(layer.Number) == path })
		if filepath.Ext(path) == layerSuffix && !used {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

// Close closes the ledger's files, and removes a delta that was never pushed.
func (l *Ledger) Close() {
	closeLayers(l.Layers)
	if l.delta != nil && l.delta.layer.file != nil {
		_ = l.delta.layer.file.Close()
		_ = os.Remove(l.delta.path) // else the next Save removes it
	}
}

func closeLayers(layers []*layer) {
	for _, layer := range layers {
		if layer.file != nil {
			_ = layer.file.Close() // a lost write would fail its checksum
		}
	}
}
