package job_test

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
)

const whole = `name: 007
tls: true
space: {partitions: 010, vid_type: INT64}
hooks: {after: [{statements: SUBMIT JOB STATS, wait: 2s}]}
sources:
  - path: a.csv
    header: [no, 1.10, null]
    nulls: NULL
    mirror: yes
    vertices:
      - tag: T
        namespace: ''
        key: [no, {field: 1.10, type: int}]
        props: &shared
          z: string
          a: {type: int, merge: max}
        access: {users: who, public: open}
    edges:
      - {type: E, from: {tag: T, key: 0}, to: {tag: [T, U], key: 1, by: z}, rank: 2, props: {<<: *shared, z: bool}}
`

func parse(t *testing.T, text string) *job.Job {
	t.Helper()
	j, err := job.Parse([]byte(text), filepath.Join("dir", "job.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return j
}

func TestParse(t *testing.T) {
	merged := job.Prop{Name: "a", Value: job.Value{Type: "int", Line: 16}, Merge: job.MergeMax}
	want := &job.Job{
		Name: "007", File: filepath.Join("dir", "job.yaml"), Dir: "dir", TLS: &job.TLS{},
		Space: job.Space{Partitions: 10, VIDType: "INT64", Line: 3},
		Hooks: job.Hooks{After: []job.Hook{{Statements: []string{"SUBMIT JOB STATS"}, Wait: 2 * time.Second}}},
		Sources: []job.Source{{
			Options: source.Options{Path: "a.csv", Header: source.HeaderOption{Names: []string{"no", "1.10", "null"}}, Nulls: []string{"NULL"}},
			Mirror:  job.MirrorAll, Line: 6,
			Vertices: []job.Vertex{{
				Tag: "T", Namespace: new(""), Line: 11,
				Key:    job.Key{{Field: "no", Line: 13}, {Field: "1.10", Type: "int", Line: 13}},
				Props:  job.Props{{Name: "z", Value: job.Value{Type: "string", Line: 15}}, merged},
				Access: &job.Access{Users: &job.Grantees{Field: "who", Line: 17}, Public: &job.Value{Field: "open", Line: 17}, Line: 17},
			}},
			Edges: []job.Edge{{
				From: job.End{Tag: []string{"T"}, Key: job.Key{{Field: "0", Line: 19}}, Line: 19}, Line: 19,
				Connection: job.Connection{
					Type: "E", Rank: &job.Value{Field: "2", Line: 19},
					To:    job.End{Tag: []string{"T", "U"}, Key: job.Key{{Field: "1", Line: 19}}, By: "z", Line: 19},
					Props: job.Props{{Name: "z", Value: job.Value{Type: "bool", Line: 19}}, merged},
				},
			}},
		}},
	}
	for name, text := range map[string]string{"plain": whole, "from Windows": "\ufeff" + strings.ReplaceAll(whole, "\n", "\r\n")} {
		if got := parse(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\ngot  %+v\nwant %+v", name, got, want)
		}
	}
}

func TestWrittenJobReadsBack(t *testing.T) {
	written, err := yaml.Marshal(parse(t, whole))
	if err != nil {
		t.Fatal(err)
	}
	if again, _ := yaml.Marshal(parse(t, string(written))); string(again) != string(written) || !strings.Contains(string(written), "merge: max") {
		t.Errorf("wrote\n%s\nand then\n%s", written, again)
	}
}

func TestRefusals(t *testing.T) {
	const start = "name: t\nsources:\n  - path: a.csv\n"
	const vertex = start + "    vertices:\n      - tag: T\n        key: id\n"
	bomb := "name: t\nsources:\n- vertices:\n  - children:\n    - &c0 {tag: T}\n"
	for i := range 12 {
		bomb += fmt.Sprintf("    - &c%d {children: [%s]}\n", i+1, strings.Repeat(fmt.Sprintf("*c%d,", i), 9))
	}
	for text, want := range map[string]string{
		vertex + "        porps: {a: int}":              `j:7: unknown key "porps" in vertices; did you mean "props"?`,
		vertex + "    props: {a: int}":                  `j:7: unknown key "props" in sources; it belongs under vertices`,
		vertex + "        mirror: true":                 `j:7: unknown key "mirror" in vertices; it belongs under sources`,
		vertex + "        props:\n        a: int":       `j:8: unknown key "a"`,
		vertex + "        props: [a]":                   "j:7: props must be a block of keys and values, not a list",
		vertex + "        props: {a: {tpye: int}}":      `j:7: unknown key "tpye" in prop a; did you mean "type"?`,
		vertex + "        key: other":                   `j:7: "key" is already set on line 6`,
		vertex + "        write: upsrt":                 `did you mean "upsert"?`,
		vertex + "        where:":                       "j:7: where must be a single value, but has nothing after it",
		vertex + "        access:":                      "j:7: access must be a value",
		vertex + "        where: !gone x":               "j:7: where starts with !",
		vertex + "    accept_rejects: few":              `j:7: accept_rejects must be a whole number, not "few"`,
		vertex + "    header: {a: b}":                   "j:7: header must be a list",
		vertex + "    zone: ${UNSET_IN_TEST}":           "j:7: zone: the environment variable UNSET_IN_TEST is not set",
		vertex + "---\nname: u":                         "j:7: a second YAML document",
		vertex + "\tlatest: x":                          "not valid YAML",
		start + "    vertices: {tag: T}":                "j:4: vertices must be a list",
		start:                                           "j:3: this source would load nothing",
		"# nothing":                                     "j: the job is empty",
		"id,name\n1,Ann":                                "j: this is not a job",
		"client: {}\nmanager: {}":                       "idemgraph convert",
		"sources: []":                                   "j: the job has no name",
		"name: ../x":                                    "no slash",
		"name: t\nsources: s3://id:hunter2@b/k":         `not "s3://id@b/k"`,
		"name: t\nspace: &a {<<: *a}":                   "aliases",
		start + "    vertices: [&a {children: [*a]}]\n": "aliases",
		bomb: "aliases",
	} {
		_, err := job.Parse([]byte(text), "j")
		if !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %s", text, err, want)
		}
	}
}

const withVariables = `name: ${JOB_NAME}
target: nebula://root:${JOB_SECRET}@host/space
sources:
  - path: ${JOB_FILE}
    nulls: ['${JOB_SECRET}', '$${JOB_SECRET}']
    vertices: [{tag: T, key: id}]
`

func TestVariablesAreNeededOnlyWhenUsed(t *testing.T) {
	t.Setenv("JOB_NAME", "a: [b")
	j := parse(t, withVariables)
	if j.Name != "a: [b" {
		t.Errorf("the name is %q", j.Name)
	}
	_, targetErr := j.TargetURL()
	_, sourceErr := j.Sources[0].Resolved()
	for name, err := range map[string]error{"JOB_SECRET": targetErr, "JOB_FILE": sourceErr} {
		if !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), name+" is not set") {
			t.Errorf("got %v for %s", err, name)
		}
	}

	const secret = "p@ss:/#?% ${JOB_NAME}"
	t.Setenv("JOB_SECRET", secret)
	t.Setenv("JOB_FILE", "a.csv")
	target, _ := j.TargetURL()
	if u, err := url.Parse(target); err != nil || u.Host != "host" || u.User.String() != url.UserPassword("root", secret).String() {
		t.Errorf("the target is %s, %v", target, err)
	}
	options, err := j.Sources[0].Resolved()
	if want := (source.Options{Path: "a.csv", Nulls: []string{secret, "${JOB_SECRET}"}}); err != nil || !reflect.DeepEqual(options, want) {
		t.Errorf("got %+v, %v", options, err)
	}
	if !reflect.DeepEqual(j, parse(t, withVariables)) {
		t.Errorf("the job now holds %+v", j)
	}
}

func TestPathsStartFromTheJob(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"job.yaml": "name: t\npassword_file: pw\ntls: {ca: ca.pem}\nsources: [{path: a, vertices: [{tag: T, key: id}]}]",
		"pw":       " secret\r\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	j, err := job.Load(filepath.Join(dir, "job.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	target, targetErr := j.TargetURL()
	password, passwordErr := j.Password()
	tls, tlsErr := j.ResolvedTLS()
	if err := errors.Join(targetErr, passwordErr, tlsErr); err != nil {
		t.Fatal(err)
	}
	if target != filepath.Join(dir, "t.db") || password != " secret" || *tls != (job.TLS{CA: filepath.Join(dir, "ca.pem")}) {
		t.Errorf("got %q, %q, %+v", target, password, tls)
	}
}
