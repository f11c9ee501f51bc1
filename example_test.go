package idemgraph_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"

	"github.com/idemgraph/idemgraph"
)

// scratch keeps an example's graph and state in a temporary folder.
func scratch() (target string, opts *idemgraph.Options, remove func()) {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	return filepath.Join(dir, "graph.db"), &idemgraph.Options{StateDir: dir}, func() { _ = os.RemoveAll(dir) }
}

func Example() {
	type Reply struct {
		Body string `graph:"body"`
	}
	type Post struct {
		Slug    string   `graph:"slug,key"`
		Topics  []string `graph:"topics,link=ABOUT,to=Topic,dangling=stub"`
		Replies []Reply  `graph:"replies,child=HAS_REPLY,to=Reply"`
	}
	target, opts, remove := scratch()
	defer remove()

	posts := []Post{{Slug: "hello", Topics: []string{"go"}, Replies: []Reply{{"Welcome"}}}}
	job := idemgraph.Job{Name: "blog", Target: target, Sources: []idemgraph.Source{
		idemgraph.Vertices("Post", idemgraph.Slice(posts), nil),
	}}
	apply := func() {
		report, err := job.Apply(context.Background(), opts)
		fmt.Println(report.Created, "created,", report.Deleted, "deleted, error:", err)
	}
	apply()
	apply()
	posts[0].Replies = nil
	apply()
	// Output:
	// 5 created, 0 deleted, error: <nil>
	// 0 created, 0 deleted, error: <nil>
	// 0 created, 2 deleted, error: <nil>
}

func ExampleSourceOptions_cursor() {
	type Event struct {
		Serial int `graph:"serial,key"`
	}
	target, opts, remove := scratch()
	defer remove()

	var cursor string
	var newest int
	events := func(yield func(Event, error) bool) {
		last, _ := strconv.Atoi(cursor) // an empty cursor is 0
		for serial := last + 1; serial <= newest && yield(Event{serial}, nil); serial++ {
			cursor = strconv.Itoa(serial)
		}
	}
	job := idemgraph.Job{Name: "events", Target: target, Sources: []idemgraph.Source{
		idemgraph.Vertices("Event", events, &idemgraph.SourceOptions{Cursor: &cursor}),
	}}
	for _, newest = range []int{3, 5} {
		report, err := job.Apply(context.Background(), opts)
		fmt.Println(report.Read, "read, error:", err)
	}
	// Output:
	// 3 read, error: <nil>
	// 2 read, error: <nil>
}

func ExampleTypeError() {
	type Person struct {
		Name string `graph:"name,kye"`
	}
	job := idemgraph.Job{Name: "people", Sources: []idemgraph.Source{
		idemgraph.Vertices("Person", idemgraph.Slice([]Person{}), nil),
	}}
	_, err := job.Plan(context.Background(), nil)
	fmt.Println(err)
	fmt.Println(errors.Is(err, idemgraph.ErrRefused))
	// Output:
	// idemgraph_test.Person.Name: unknown option "kye"; did you mean "key"?
	// true
}

func ExampleID() {
	fmt.Println(idemgraph.ID("Case", "HD-1041"))
	fmt.Println(idemgraph.Key("eu:west", "7"))
	fmt.Println(idemgraph.ChildKey("HD-1041", 0))
	fmt.Println(idemgraph.ContentKey("HD-1041", "kaia"))
	// Output:
	// eb5cd538ceaff302
	// eu\:west:7
	// HD-1041#0
	// HD-1041#8c778187ba162da71e4ead537c72530f
}
