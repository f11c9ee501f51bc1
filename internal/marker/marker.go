// Package marker keeps, in the graph itself, what must outlive a job's state:
// its recipes, what it owns, the token that proves state fresh, and tombstones.
//
// All of it is rows of one tag. Each job has a record in a page of well-known
// ids, so that jobs find each other with no scan, and a token in each partition,
// so that a partition that loses its last writes gives itself away.
package marker

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// Format is the version of the rows' bodies and ids.
const Format = 1

// Label is the tag of the markers. A body is JSON.
var Label = &model.Label{Name: model.MarkerTag, Columns: []model.Column{{Name: "job"}, {Name: "body"}}}

// ErrOverlap says that another run of the job wrote while this one did.
var ErrOverlap = errors.New("another run of this job wrote to the graph at the same time; run it again when that one has ended")

const (
	pageSlots = 64
	// minIDBytes is the shortest id in which markers can be told apart.
	minIDBytes = 6
	// IDBytes is the length of a marker's id, where the space allows it.
	IDBytes = 16
)

// Token changes before a run's first write, at each checkpoint and after its last.
type Token struct {
	Run        string `json:"run"`
	Checkpoint int64  `json:"checkpoint"`
}

// Job is one job's record.
type Job struct {
	Format int `json:"format"`
	Token
	// Running is true from a run's first write until it has ended.
	Running bool `json:"running,omitempty"`
	// Until is the Unix second up to which an unanswered request may still land.
	Until int64 `json:"until,omitempty"`
	// Suspect is true while a broken run may have left half edges.
	Suspect bool              `json:"suspect,omitempty"`
	Labels  map[string]*Claim `json:"labels"`

	Name string   `json:"-"`
	ID   model.ID `json:"-"`
	// row is the record as it was last read or written.
	row model.Row
}

// Store reads and writes one job's markers.
type Store struct {
	target target.Target
	space  model.Space
	name   string
}

// Fits reports whether a space's ids are long enough for markers.
func Fits(space model.Space) bool { return space.IntIDs || space.IDBytes >= minIDBytes }

// NewStore returns the store of the named job. The target does the retrying.
func NewStore(t target.Target, space model.Space, name string) *Store {
	return &Store{target: t, space: space, name: name}
}

// On returns the store as reached through another target of the same graph.
func (s *Store) On(t target.Target) *Store { return NewStore(t, s.space, s.name) }

// tokenKeys returns one key in each partition of a space that exists.
func (s *Store) tokenKeys() (keys []model.Key) {
	traits := s.target.Traits(s.space)
	covered := make([]bool, traits.Partitions)
	for n := 0; len(keys) < traits.Partitions; n++ {
		id := s.id(fmt.Appendf(nil, "token %d %s", n, s.name))
		if partition := traits.Partition(id); !covered[partition] {
			covered[partition], keys = true, append(keys, model.Key{Src: id})
		}
	}
	return keys
}

func (s *Store) id(name []byte) model.ID {
	sum := xxh3.Hash128(name)
	if s.space.IntIDs {
		return model.AppendIntID(nil, int64(sum.Lo>>1))
	}
	raw := sum.Bytes()
	size := min(s.space.IDBytes, IDBytes)
	if size == 8 {
		// NebulaGraph does not hash eight bytes, so text would miss some partitions.
		size--
	}
	return base64.RawURLEncoding.AppendEncode(nil, raw[:])[:size]
}

func (s *Store) page(number int) []model.Key {
	keys := make([]model.Key, pageSlots)
	for i := range keys {
		keys[i].Src = s.id(fmt.Appendf(nil, "job %d", number*pageSlots+i))
	}
	return keys
}

func newRow[Body Job | Token | tombstone](job string, body *Body) model.Row {
	text, _ := json.Marshal(body) // these types always encode
	return model.Row(nil).Append(model.TextValue([]byte(job))).Append(model.TextValue(text))
}

// Jobs returns every job's record, by name. One that cannot be read is empty.
func (s *Store) Jobs(ctx context.Context) (map[string]*Job, error) {
	jobs := map[string]*Job{}
	for number := 0; ; number++ {
		before := len(jobs)
		err := s.target.Get(ctx, Label, s.page(number), func(key model.Key, row model.Row) error {
			job := &Job{Name: string(row.At(0).Text), ID: slices.Clone(key.Src), row: slices.Clone(row)}
			_ = json.Unmarshal(row.At(1).Text, job)
			jobs[job.Name] = job
			if job.Format > Format {
				return model.Refusef("the marker of job %q was written by a newer idemgraph: upgrade this one", job.Name)
			}
			return nil
		})
		if err != nil || len(jobs) == before {
			return jobs, err
		}
	}
}

// Tokens returns the token of each partition. A missing one is the zero Token.
func (s *Store) Tokens(ctx context.Context) ([]Token, error) {
	found, all := map[string]Token{}, s.tokenKeys()
	for keys := range slices.Chunk(all, target.ReadKeys) {
		err := s.target.Get(ctx, Label, keys, func(key model.Key, row model.Row) error {
			var token Token
			if json.Unmarshal(row.At(1).Text, &token) == nil {
				found[string(key.Src)] = token
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	tokens := make([]Token, len(all))
	for i, key := range all {
		tokens[i] = found[string(key.Src)]
	}
	return tokens, nil
}

// Expect fails with ErrOverlap unless the job's record is still that of its run.
func (s *Store) Expect(ctx context.Context, job *Job) error {
	var current Job
	err := s.target.Get(ctx, Label, []model.Key{{Src: job.ID}}, func(_ model.Key, row model.Row) error {
		_ = json.Unmarshal(row.At(1).Text, &current) // unreadable is empty, as in Jobs
		return nil
	})
	if err == nil && current.Run != job.Run {
		err = ErrOverlap
	}
	return err
}

// FreeID returns the id for a job that has no record among jobs.
func (s *Store) FreeID(jobs map[string]*Job) model.ID {
	taken := map[string]bool{}
	for _, job := range jobs {
		taken[string(job.ID)] = true
	}
	// Starting from the name keeps jobs that begin together out of one slot.
	start := int(xxh3.HashString(s.name) % pageSlots)
	for number := 0; ; number++ {
		page := s.page(number)
		for i := range page {
			if id := page[(start+i)%pageSlots].Src; !taken[string(id)] {
				return id
			}
		}
	}
}

// SwapJob writes the job's record if that is still as it was read, and otherwise
// fails with ErrOverlap.
func (s *Store) SwapJob(ctx context.Context, job *Job) error {
	expect := job.row
	if expect == nil {
		expect = model.Row(nil).Append(model.NullValue()).Append(model.NullValue())
	}
	if err := s.writeJob(ctx, job, target.Patch, expect); err != nil {
		return err
	}
	return s.Expect(ctx, job)
}

// PutJob writes the job's record, whatever is there.
func (s *Store) PutJob(ctx context.Context, job *Job) error {
	return s.writeJob(ctx, job, target.Put, nil)
}

func (s *Store) writeJob(ctx context.Context, job *Job, mode target.Mode, expect model.Row) error {
	job.Format = Format
	job.row = newRow(s.name, job)
	change := target.Change{Key: model.Key{Src: job.ID}, Row: job.row, Expect: expect}
	return s.target.Write(ctx, &target.Batch{Label: Label, Mode: mode, Changes: []target.Change{change}})
}

// PutToken writes the token into every partition.
func (s *Store) PutToken(ctx context.Context, token Token) error {
	batch, row := &target.Batch{Label: Label, Mode: target.Put}, newRow(s.name, &token)
	for _, key := range s.tokenKeys() {
		batch.Changes = append(batch.Changes, target.Change{Key: key, Row: row})
	}
	return s.target.Write(ctx, batch)
}
