package marker

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// identityLength is short enough for a name, and too long to repeat by chance.
const identityLength = 10

// Identity returns a random word that the graph keeps for the job, and makes one
// if there is none or if renew is true. A position that is kept elsewhere under
// this word is not taken for that of another graph, or of one that was cleared.
func (s *Store) Identity(ctx context.Context, renew bool) (string, error) {
	key := model.Key{Src: s.id([]byte("identity " + s.name))}
	row := newRow(s.name, &Token{Run: strings.ToLower(rand.Text()[:identityLength])})
	batch := &target.Batch{Label: Label, Mode: target.Create, Changes: []target.Change{{Key: key, Row: row}}}
	if renew {
		batch.Mode = target.Put
	}
	if err := s.target.Write(ctx, batch); err != nil {
		return "", err
	}
	var stored Token
	err := s.target.Get(ctx, Label, []model.Key{key}, func(_ model.Key, row model.Row) error {
		return json.Unmarshal(row.At(1).Text, &stored)
	})
	if err == nil && stored.Run == "" {
		err = errors.New("the job's marker was gone as soon as it was written")
	}
	return stored.Run, err
}
