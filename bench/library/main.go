// Command library loads the reference workload through the library, as
// workload.Job does through the command, and prints the report as JSON.
//
//	library TARGET STATE_DIR DATA_DIR
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"log"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/idemgraph/idemgraph"
)

type person struct {
	ID     string    `graph:"id,key,nostore"`
	Name   string    `graph:"name"`
	Age    int       `graph:"age"`
	Email  string    `graph:"email"`
	Joined time.Time `graph:"joined"`
}

type follow struct {
	Src    string  `graph:"src,from=person"`
	Dst    string  `graph:"dst,to=person"`
	Since  int     `graph:"since"`
	Weight float64 `graph:"weight"`
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: library TARGET STATE_DIR DATA_DIR")
	}
	// This is the limit that the command sets for its default budget.
	debug.SetMemoryLimit(384 << 20)
	job := idemgraph.Job{
		Name: "social", Target: os.Args[1], VID: idemgraph.VIDKey,
		Space: idemgraph.Space{Partitions: 100, VIDType: "FIXED_STRING(16)"},
		Sources: []idemgraph.Source{
			idemgraph.Vertices("person", rows(filepath.Join(os.Args[3], "people.csv"), parsePerson), nil),
			idemgraph.Edges("follows", rows(filepath.Join(os.Args[3], "follows.csv"), parseFollow), nil),
		},
	}
	report, err := job.Apply(context.Background(), &idemgraph.Options{StateDir: os.Args[2]})
	if err := errors.Join(err, json.NewEncoder(os.Stdout).Encode(report)); err != nil {
		log.Fatal(err)
	}
}

func parsePerson(line string) (p person, err error) {
	var cells [5]string
	split(line, cells[:])
	p = person{ID: cells[0], Name: cells[1], Email: cells[3]}
	if p.Age, err = strconv.Atoi(cells[2]); err == nil {
		p.Joined, err = time.Parse(time.RFC3339, cells[4]+"Z")
	}
	return p, err
}

func parseFollow(line string) (f follow, err error) {
	var cells [4]string
	split(line, cells[:])
	f = follow{Src: cells[0], Dst: cells[1]}
	if f.Since, err = strconv.Atoi(cells[2]); err == nil {
		f.Weight, err = strconv.ParseFloat(cells[3], 64)
	}
	return f, err
}

// split cuts a line of the workload, which has no quotes.
func split(line string, cells []string) {
	for i := range cells {
		cells[i], line, _ = strings.Cut(line, ",")
	}
}

// rows yields what parse makes of each line below a file's header.
func rows[T any](path string, parse func(line string) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		file, err := os.Open(path)
		if err != nil {
			yield(none, err)
			return
		}
		defer func() { _ = file.Close() }()
		lines := bufio.NewScanner(file)
		lines.Buffer(make([]byte, 1<<20), 0)
		for lines.Scan(); lines.Scan(); {
			if !yield(parse(lines.Text())) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(none, err)
		}
	}
}
