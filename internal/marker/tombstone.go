package marker

import (
	"context"
	"encoding/json"

	"github.com/idemgraph/idemgraph/internal/model"
)

// Version is the value of each `latest` prop of a record, by name.
type Version map[string]model.Value

// tombstone remembers the version at which a key was deleted. It belongs to the
// key and not to the job, so that another job's backfill respects it too.
type tombstone struct {
	Format int    `json:"format"`
	Label  string `json:"label"`
	// Version holds each value as a row of one column.
	Version map[string]model.Row `json:"version"`
}

func (s *Store) tombstoneKey(label string, key []byte) model.Key {
	return model.Key{Src: s.id(append(model.AppendBytes([]byte("tombstone "), []byte(label)), key...))}
}

// Tombstone returns the row of Label that records the deletion of an encoded key.
func (s *Store) Tombstone(label string, key []byte, version Version) (model.Key, model.Row) {
	body := tombstone{Format: Format, Label: label, Version: map[string]model.Row{}}
	for name, value := range version {
		body.Version[name] = model.Row(nil).Append(value)
	}
	return s.tombstoneKey(label, key), newRow(s.name, &body)
}

// Tombstones returns the version at which each of at most target.ReadKeys
// encoded keys was deleted, or nil.
func (s *Store) Tombstones(ctx context.Context, label string, keys [][]byte) ([]Version, error) {
	ids, positions := make([]model.Key, 0, len(keys)), make(map[string]int, len(keys))
	for i, key := range keys {
		id := s.tombstoneKey(label, key)
		ids, positions[string(id.Src)] = append(ids, id), i
	}
	versions := make([]Version, len(keys))
	err := s.target.Get(ctx, Label, ids, func(id model.Key, row model.Row) error {
		var body tombstone
		if json.Unmarshal(row.At(1).Text, &body) == nil && body.Label == label {
			version := Version{}
			for name, value := range body.Version {
				version[name] = value.At(0)
			}
			versions[positions[string(id.Src)]] = version
		}
		return nil
	})
	return versions, err
}
