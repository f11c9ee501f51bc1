package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// An element is one line of a dump.
type element struct {
	Tag, Edge     string
	Vid, Src, Dst any
	Rank          int64
	Props         props
}

type props = map[string]any

// String is the short form that scripts use: `T a n=1`, or `E a->b@7 n=1`.
func (e element) String() string {
	text := fmt.Sprintf("%s %v", e.Tag, e.Vid)
	if e.Edge != "" {
		text = fmt.Sprintf("%s %v->%v", e.Edge, e.Src, e.Dst)
	}
	if e.Rank != 0 {
		text += fmt.Sprintf("@%d", e.Rank)
	}
	for _, name := range slices.Sorted(maps.Keys(e.Props)) {
		value, err := json.Marshal(e.Props[name])
		if err != nil {
			panic(err)
		}
		text += fmt.Sprintf(" %s=%s", name, value)
	}
	return text
}

// graph JOB ROW... compares the whole dump of a job with rows in their short
// form, in any order. @FILE stands for the rows in a file.
func checkGraph(ts *testscript.TestScript, args []string) {
	surplus := map[string]int{}
	for _, arg := range args[1:] {
		for row := range strings.SplitSeq(inline(ts, arg), "\n") {
			surplus[row]--
		}
	}
	decoder := json.NewDecoder(strings.NewReader(dump(ts, args[0])))
	decoder.UseNumber()
	for decoder.More() {
		var e element
		ts.Check(decoder.Decode(&e))
		surplus[e.String()]++
	}
	var wrong []string
	for row, n := range surplus {
		if n != 0 {
			wrong = append(wrong, fmt.Sprintf("%s (%+d)", row, n))
		}
	}
	if slices.Sort(wrong); len(wrong) > 0 {
		ts.Fatalf("%d rows are extra (+) or missing (-):\n%s", len(wrong), strings.Join(wrong[:min(len(wrong), 20)], "\n"))
	}
}

// save JOB FILE writes the dump of a job to a file. Further arguments are flags.
func saveDump(ts *testscript.TestScript, args []string) {
	writeFile(ts, args[1], dump(ts, args[0], args[2:]...))
}

// holds JOB FILE compares the dump of a job with a file, byte for byte.
func holds(ts *testscript.TestScript, args []string) {
	got, want := strings.SplitAfter(dump(ts, args[0]), "\n"), strings.SplitAfter(ts.ReadFile(args[1]), "\n")
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			ts.Fatalf("line %d of the dump differs from %s:\n got %.400q\nwant %.400q", i+1, args[1], got[i], want[i])
		}
	}
}

// dump goes past testscript, which would copy a large graph into its log. It takes
// further flags from $DUMP_FLAGS.
func dump(ts *testscript.TestScript, job string, flags ...string) string {
	var stderr strings.Builder
	cmd := exec.Command("idemgraph", slices.Concat([]string{"dump", job}, flags, strings.Fields(ts.Getenv("DUMP_FLAGS")))...)
	cmd.Dir, cmd.Stderr = ts.MkAbs("."), &stderr
	for _, match := range variable.FindAllStringSubmatch(ts.ReadFile(job), -1) {
		cmd.Env = append(cmd.Env, match[1]+"="+ts.Getenv(match[1]))
	}
	out, err := cmd.Output()
	if err != nil {
		ts.Fatalf("dump: %v: %s", err, &stderr)
	}
	return string(out)
}

var variable = regexp.MustCompile(`\$\{(\w+)\}`)
