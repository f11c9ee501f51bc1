// Package workload writes the inputs that benchmarks load: people, and who
// follows whom, with unique keys and in random order.
package workload

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// FollowsEach is how many edges there are for each person.
const FollowsEach = 4

// Job loads the files that Write makes, with the keys as ids.
const Job = `name: social
vid: key
space: {partitions: 100, vid_type: FIXED_STRING(16)}
sources:
  - path: people.csv
    vertices:
      - tag: person
        key: id
        props: {name: string, age: int, email: string, joined: datetime}
  - path: follows.csv
    edges:
      - type: follows
        from: {tag: person, key: src}
        to: {tag: person, key: dst}
        props: {since: int, weight: double}
`

// Spec chooses a workload. The same Spec gives the same bytes.
type Spec struct {
	People int
	Seed   uint64
	// Changed is the share of rows, from 0 to 1, that hold another value than
	// they do with 0.
	Changed float64
	// Kept, unless 0, is the share of the edges that are there.
	Kept float64
	// Hubs has a few people follow everyone, and nobody else follow anyone.
	Hubs bool
}

// Person is a row of people.csv.
type Person struct {
	ID, Name, Email string
	Age             int
	Joined          time.Time
}

// Follow is a row of follows.csv.
type Follow struct {
	Src, Dst string
	Since    int
	Weight   float64
}

var (
	givenNames  = strings.Fields("Amara Bea Cyril Dov Éloi Fen Gita Hugo Inès Jiro Kaia Luz 蘭 Milo Nia Otto")
	familyNames = strings.Fields("Aho Berg Cruz Dunn Eck Faria Guzmán Holt Imai Joshi Kerr Li Mbeki Novak O'Dea Pohl")
)

func personID(n int) string { return fmt.Sprintf("user-%010d", uint64(n)*2654435761%1e10) }

// sources returns the stream of the values, and a function that says by how much
// the next row is changed.
func (s Spec) sources(stream uint64) (*rand.Rand, func() int) {
	edits := rand.New(rand.NewPCG(s.Seed, ^stream))
	return rand.New(rand.NewPCG(s.Seed, stream)), func() int {
		if edits.Float64() < s.Changed {
			return 1
		}
		return 0
	}
}

// EachPerson yields the people.
func (s Spec) EachPerson(yield func(Person) bool) {
	random, edit := s.sources(1)
	for n := range s.People {
		if !yield(Person{
			ID:     personID(n),
			Name:   givenNames[random.IntN(len(givenNames))] + " " + familyNames[random.IntN(len(familyNames))],
			Email:  fmt.Sprintf("p%x@example.com", random.Uint64()>>24),
			Age:    18 + random.IntN(72) + edit(),
			Joined: time.Unix(12e8+random.Int64N(5e8), 0).UTC(),
		}) {
			return
		}
	}
}

// EachFollow yields the edges. A few people are followed by many.
func (s Spec) EachFollow(yield func(Follow) bool) {
	random, edit := s.sources(2)
	seen := make(map[[2]int32]struct{}, FollowsEach*s.People)
	for len(seen) < int(cmp.Or(s.Kept, 1)*float64(FollowsEach*s.People)) {
		src, dst := random.IntN(s.People), int(float64(s.People)*math.Pow(random.Float64(), 3))
		if s.Hubs {
			src, dst = len(seen)%FollowsEach, len(seen)/FollowsEach
		}
		pair := [2]int32{int32(src), int32(dst)}
		if _, repeated := seen[pair]; repeated {
			continue
		}
		seen[pair] = struct{}{}
		if !yield(Follow{personID(src), personID(dst), 2005 + random.IntN(22) + edit(), float64(random.IntN(1e4)) / 1e4}) {
			return
		}
	}
}

// Write makes people.csv and follows.csv in dir.
func (s Spec) Write(dir string) error {
	return errors.Join(
		WriteFile(filepath.Join(dir, "people.csv"), func(out *bufio.Writer) {
			fmt.Fprintln(out, "id,name,age,email,joined")
			for p := range s.EachPerson {
				fmt.Fprintf(out, "%s,%s,%d,%s,%s\n", p.ID, p.Name, p.Age, p.Email, p.Joined.Format("2006-01-02T15:04:05"))
			}
		}),
		WriteFile(filepath.Join(dir, "follows.csv"), func(out *bufio.Writer) {
			fmt.Fprintln(out, "src,dst,since,weight")
			for f := range s.EachFollow {
				fmt.Fprintf(out, "%s,%s,%d,%.4f\n", f.Src, f.Dst, f.Since, f.Weight)
			}
		}),
	)
}

// WriteFile makes a file, and its folder, from what fill writes.
func WriteFile(path string, fill func(*bufio.Writer)) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20)
	fill(out)
	return errors.Join(out.Flush(), file.Close())
}
