package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/idemgraph/idemgraph/internal/workload"
)

var widthScenarios = []scenario{
	{"width-expressions", func(t *trial) { t.load("expressions on every row", flat, expressionJob) }},
	{"width-wide", func(t *trial) { t.load("rows of 200 columns", wide, wideJob()) }},
	{"width-text", func(t *trial) { t.load("texts of 20 kB", long, personJob+"{body: string}\n") }},
	{"width-files", func(t *trial) {
		t.loadFrom("files of 100 rows", scattered.dir(t), strings.ReplaceAll(workload.Job, ".csv", "/*.csv"))
	}},
	{"width-duplicates", func(t *trial) {
		t.load("50 versions of each key", versions, personJob+"{name: string, version: int}\n        latest: version\n")
	}},
	{"width-indexes", func(t *trial) {
		job := t.job(flat, workload.Job)
		t.query("CREATE TAG INDEX by_age ON person(age); CREATE EDGE INDEX by_since ON follows(since)")
		time.Sleep(indexDelay)
		t.idemgraph("first load with two indexes", "apply", job)
		t.check(job)
	}},
	{"width-small", func(t *trial) { t.load("100 rows, schema in place", hundredRows, workload.Job) }},
}

// indexDelay outlasts the heartbeats by which storaged learns of an index.
const indexDelay = 3 * time.Second

var expressionJob = strings.NewReplacer(
	"props: {name: string,", `where: 'age >= 18 && email endsWith ".com"'
        props: {label: {type: string, expr: 'upper(name) + " <" + email + ">"'},`,
	"props: {since: int,", `where: 'since > 2000'
        props: {since: int, score: {type: double, expr: 'weight * (since - 2000)'},`,
).Replace(workload.Job)

// personJob is the workload's job up to the props of its first tag.
var personJob = workload.Job[:strings.Index(workload.Job, "{name: string")]

// people is an input with one person for every so many of the workload's.
func people(name string, every int, header string, write func(*bufio.Writer, workload.Person)) input {
	return input{name, func(spec workload.Spec, dir string) error {
		spec.People = max(1, spec.People/every)
		return workload.WriteFile(filepath.Join(dir, "people.csv"), func(out *bufio.Writer) {
			fmt.Fprintln(out, header)
			for p := range spec.EachPerson {
				write(out, p)
			}
		})
	}}
}

// wideGroups is how many times a wide row has a person's four props.
const wideGroups = 50

// repeated spells a text once for each group, with the group's number for #.
func repeated(text string) string {
	var all strings.Builder
	for i := range wideGroups {
		all.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)))
	}
	return all.String()
}

func wideJob() string {
	return personJob + "{" + repeated("name#: string, age#: int, email#: string, joined#: datetime, ") + "}\n"
}

var (
	// wide and long have about as many bytes as flat.
	wide = people("wide", 12, "id"+repeated(",name#,age#,email#,joined#"), func(out *bufio.Writer, p workload.Person) {
		fmt.Fprintf(out, "%s", p.ID)
		for i := range wideGroups {
			fmt.Fprintf(out, ",%s,%d,%s,%s", p.Name, p.Age+i, p.Email, p.Joined.AddDate(0, 0, i).Format(time.DateTime))
		}
		fmt.Fprintln(out)
	})
	long = people("long", 80, "id,body", func(out *bufio.Writer, p workload.Person) {
		line := fmt.Sprintf("%s wrote, from %s: \"\"See you on %s.\"\"\n", p.Name, p.Email, p.Joined.Weekday())
		fmt.Fprintf(out, "%s,\"%s\"\n", p.ID, strings.Repeat(line, 20_000/len(line)))
	})
	// versions has as many rows as flat.
	versions = people("versions", 10, "id,name,version", func(out *bufio.Writer, p workload.Person) {
		for i := range 50 {
			fmt.Fprintf(out, "%s,%s %d,%d\n", p.ID, p.Name, i, (p.Age+7*i)%50)
		}
	})
	hundredRows = input{"hundred", func(spec workload.Spec, dir string) error {
		spec.People = 100 / (1 + workload.FollowsEach)
		return spec.Write(dir)
	}}
	// scattered is flat, with a folder of small files for each of its own.
	scattered = input{"scattered", func(spec workload.Spec, dir string) error {
		return errors.Join(spec.Write(dir), scatter(filepath.Join(dir, "people")), scatter(filepath.Join(dir, "follows")))
	}}
)

func scatter(table string) error {
	text, err := os.ReadFile(table + ".csv")
	if err != nil {
		return err
	}
	if err := os.Mkdir(table, 0o755); err != nil {
		return err
	}
	lines := slices.Collect(bytes.Lines(text))
	for i, rows := range slices.Collect(slices.Chunk(lines[1:], 100)) {
		if err := os.WriteFile(filepath.Join(table, fmt.Sprintf("%06d.csv", i)), slices.Concat(lines[0], slices.Concat(rows...)), 0o644); err != nil {
			return err
		}
	}
	return os.Remove(table + ".csv")
}
