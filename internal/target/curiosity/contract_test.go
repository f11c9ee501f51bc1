package curiosity_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/curiosity"
	"github.com/idemgraph/idemgraph/internal/value"
)

const contractJob = `
name: contract
vid: key
sources:
  - path: a.jsonl
    vertices:
      - {tag: Topic, key: id, props: {text: string, n: int, x: double, ok: bool, at: datetime, day: date, none: int}}
      - {tag: Account, key: name, props: {name: string, email: string, first_name: string, last_name: string}}
      - {tag: Team, key: name, props: {name: string, description: string}, links: [{type: HAS_MEMBER, to: {tag: Account, key: member}}]}
      - {tag: Doc, key: id, links: [{type: ABOUT, to: {tag: Topic, key: topic}}], access: {users: users, teams: teams, public: public}}
`

// driver calls a target with texts in place of encoded keys and rows.
type driver struct {
	*curiosity.Target
	t *testing.T
}

func open(t *testing.T, url, jobText string) (driver, error) {
	j, err := job.Parse([]byte(jobText), "job.yaml")
	if err != nil {
		t.Fatal(err)
	}
	opened, err := curiosity.Open(curiosity.Config{URL: url}, j)
	return driver{opened, t}, err
}

func mustOpen(t *testing.T, url string) driver {
	d, err := open(t, url, contractJob)
	check(t, err)
	return d
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (d driver) label(name string) *model.Label {
	schema, err := d.Describe(d.t.Context())
	check(d.t, err)
	return schema.Label(name)
}

// write takes a key as "a" or "a>b".
func (d driver) write(mode target.Mode, label, key string, values ...string) error {
	l := d.label(label)
	from, to, _ := strings.Cut(key, ">")
	change := target.Change{Key: model.Key{Src: model.ID(from), Dst: model.ID(to)}}
	for i, text := range values {
		v, err := value.Plain(l.Columns[i].Type.Kind).Parse([]byte(text), value.Text)
		check(d.t, err)
		change.Row = change.Row.Append(v)
	}
	return d.Write(d.t.Context(), &target.Batch{Label: l, Mode: mode, Changes: []target.Change{change}})
}

func (d driver) scan(label string) error {
	return d.Scan(d.t.Context(), d.label(label), func(model.Key, model.Row) error { return nil })
}

func recordings(t *testing.T) map[string][]request {
	text, err := os.ReadFile("testdata/requests.json")
	check(t, err)
	var file struct{ Requests map[string][]request }
	check(t, json.Unmarshal(text, &file))
	return file.Requests
}

// shapes spells the distinct kinds of request among some: the route, the names of its
// parameters, and the members and kinds of values of each operation or step.
func shapes(requests []request) (all []string) {
	for _, r := range requests {
		names := map[string]bool{}
		for name := range r.Query {
			names[name] = true
		}
		items, _ := r.Body.([]any)
		all = append(all, fmt.Sprint(r.Method, r.Path, r.ContentType, names, items == nil))
		for _, item := range items {
			all = append(all, r.Path+shapeOf("", item))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func shapeOf(name string, v any) string {
	switch v := v.(type) {
	case map[string]any:
		members := map[string]string{}
		for member, inner := range v {
			if name != "C" || inner == nil {
				members[member] = shapeOf(member, inner)
			}
		}
		return fmt.Sprint(members)
	case []any:
		return "list of " + shapeOf("", v[0])
	}
	if name == "F" || name == "op" {
		return fmt.Sprint(v)
	}
	return fmt.Sprintf("%T", v)
}

// checkShapes fails if the official client never made a request of some kind.
func checkShapes(t *testing.T, sent []request) {
	t.Helper()
	var recorded []request
	for _, requests := range recordings(t) {
		recorded = append(recorded, requests...)
	}
	known := shapes(recorded)
	for _, shape := range shapes(sent) {
		if !slices.Contains(known, shape) {
			t.Errorf("the official client sent nothing like %s", shape)
		}
	}
}

func TestRequestsAreThoseOfTheOfficialClient(t *testing.T) {
	w, recorded := newWorkspace(t), recordings(t)
	d := mustOpen(t, w.url)
	expect := func(err error, titles ...string) {
		t.Helper()
		check(t, err)
		for _, title := range titles {
			want, found := recorded[title], false
			for i := 0; i+len(want) <= len(w.requests); i++ {
				found = found || len(want) > 0 && reflect.DeepEqual(w.requests[i:i+len(want)], want)
			}
			if !found {
				t.Errorf("%s: the client sent\n%v\nand we sent\n%v", title, want, w.requests)
			}
			delete(recorded, title)
		}
		checkShapes(t, w.requests)
		w.requests = nil
	}
	expect(d.write(target.Put, "Topic", "t", `é "q"`, "-7", "0.25", "true", "2026-03-02T10:20:00.5+01:00", "2026-03-02", ""), "add or update")
	expect(d.write(target.Create, "Topic", "u"), "add if absent")
	expect(d.scan("VISIBLE_TO"), "count")
	expect(d.write(target.Put, "Doc", "d", "true"), "get, with fields added", "add hidden", "publish")
	expect(d.write(target.Patch, "Doc", "d", "false"), "unpublish")
	expect(mustOpen(t, w.url).scan("VISIBLE_TO"), "page, with fields added", "find team")
	expect(d.write(target.Put, "ABOUT", "d>t"), "link")
	expect(d.write(target.Delete, "ABOUT", "d>t"), "keys, with fields added", "unlink")
	expect(d.write(target.Delete, "Topic", "t"), "delete")
	expect(d.write(target.Put, "Account", "ann", "ann", "ann+x@example.com", "Ann", "O'Dea"), "create user")
	expect(d.write(target.Put, "Team", "ops", "ops", "On call & awake"), "create team")
	expect(d.write(target.Put, "VISIBLE_TO", "d>ann"), "grant to user")
	expect(d.write(target.Put, "VISIBLE_TO", "d>ops"), "grant to team")
	expect(d.write(target.Delete, "VISIBLE_TO", "d>ann"), "revoke")
	expect(d.write(target.Put, "HAS_MEMBER", "ops>ann"), "add member")
	expect(d.write(target.Delete, "HAS_MEMBER", "ops>ann"), "list members", "remove member")
	for title := range recorded {
		t.Errorf("nothing was held to the recording %q", title)
	}
}

func TestFailuresAreClassified(t *testing.T) {
	for _, c := range []struct {
		status  int
		body    string
		class   target.Class
		refused bool
		says    string
	}{
		{200, `{"Success":false,"Message":"no such type for library-token"}`, target.Fatal, false,
			`"no such type for TOKEN"; the protocol shows no way to create schemas, so check that the workspace has the node type Doc, with the key IdemKey and the fields IdemNote`},
		{200, `<html>`, target.Fatal, false, "not one of Curiosity's"},
		{200, `{"Success":true,"Payload":""}`, target.Fatal, false, "not as Curiosity's client describes"},
		{200, `{"Success":true,"Payload":{"R":{"nodes":[]},"C":{"count":1}}}`, target.Fatal, false, "found 1 nodes, but Curiosity returned 0"},
		{302, "", target.Fatal, false, "302"},
		{403, "", target.Fatal, true, "library token"},
		{413, "", target.BadRow, false, "413"},
		{429, "", target.Transient, false, "429"},
		{504, "", target.Unanswered, false, "504"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
			out.Header().Set("Location", "/login")
			out.WriteHeader(c.status)
			_, _ = io.WriteString(out, c.body)
		}))
		err := mustOpen(t, "curiosity://:library-token@"+server.Listener.Addr().String()).write(target.Put, "Doc", "d")
		if err == nil || target.Classify(err) != c.class || errors.Is(err, model.ErrRefused) != c.refused || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%d %s gave %v", c.status, c.body, err)
		}
		server.Close()
	}
}

func TestAddresses(t *testing.T) {
	w := newWorkspace(t)
	if err := mustOpen(t, w.url+"/studio/api/").scan("Doc"); len(w.requests) != 1 || w.requests[0].Path != "/studio/api/lib/v2/query" {
		t.Errorf("a URL with a path gave %v and %v", w.requests, err)
	}
	if err := mustOpen(t, w.url+"?tls=true").scan("Doc"); !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), "?tls=false") {
		t.Errorf("HTTPS to a plain server gave %v", err)
	}
	for url, want := range map[string]string{
		"curiosity://localhost":                 "needs a library token",
		"curiosity://:secret@":                  "cannot be read",
		"curiosity://:secret@localhost:port":    "cannot be read",
		"curiosity://:secret@localhost?x=true":  "only option",
		"curiosity://:secret@localhost?tls=off": "only option",
	} {
		if _, err := open(t, url, contractJob); !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %v", url, err)
		}
	}
}

func TestJobsThatNeedMoreAreRefused(t *testing.T) {
	const to = "to: {tag: A, key: b}"
	for rest, want := range map[string]string{
		"props: {Summary: string}}":                                                      "A.Summary: that name is reserved",
		"props: {class: string}}":                                                        "A.class: that name is reserved",
		"props: {at: geography}}":                                                        "does not show how a geography is sent",
		"props: {n: {type: int, merge: max}}}":                                           "depends on the stored node",
		"}, {tag: B, namespace: A, key: b}":                                              "cannot share a `namespace`",
		"links: [{type: L, props: {n: int}, " + to + "}]}":                               "edges have no props",
		"links: [{type: L, rank: n, " + to + "}]}":                                       "edges have no rank",
		"links: [{type: L, dangling: allow, " + to + "}]}":                               "may lead to no node",
		"links: [{type: _OwnedBy, " + to + "}]}":                                         "the workspace's own",
		"children: [{tag: B, type: L}, {tag: C, type: L}]}":                              "children of several tags",
		"access: {users: u, teams: t, team_tag: Account}}":                               "either users or teams",
		"access: {users: u}}, {tag: B, key: b, links: [{type: VISIBLE_TO, " + to + "}]}": "for other edges too",
	} {
		_, err := open(t, "curiosity://:token@localhost", "{name: j, sources: [{path: a.csv, vertices: [{tag: A, key: a, "+rest+"]}]}")
		if !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", rest, err)
		}
	}
}
