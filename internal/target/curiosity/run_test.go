package curiosity_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph"
	"github.com/idemgraph/idemgraph/internal/target"
)

type account struct {
	Name  string `graph:"name,key"`
	Email string `graph:"email"`
}

type team struct {
	Name    string   `graph:"name,key"`
	Members []string `graph:"members,link=HAS_MEMBER,to=Account"`
}

type part struct {
	Text string `graph:"text"`
}

type doc struct {
	ID     string   `graph:"id,key,nostore"`
	Rev    int      `graph:"rev,version"`
	Text   *string  `graph:"text"`
	Size   *int     `graph:"size"`
	Gone   bool     `graph:"gone,delete"`
	Topics []string `graph:"topics,link=ABOUT,to=Topic,dangling=stub"`
	Parts  []part   `graph:"parts,child=HAS_PART,to=Part"`
	Users  []string `graph:"users,users"`
	Teams  []string `graph:"teams,teams"`
	Public bool     `graph:"public,public"`
}

func list(names ...string) []string { return names }

func desk(w *workspace, members []string, docs ...doc) idemgraph.Job {
	return idemgraph.Job{Name: "desk", Target: w.url, VID: idemgraph.VIDKey, Sources: []idemgraph.Source{
		idemgraph.Vertices("Account", idemgraph.Slice([]account{{"ann", "ann@example.com"}, {"bob", "bob@example.com"}}), nil),
		idemgraph.Vertices("Team", idemgraph.Slice([]team{{"ops", members}}), &idemgraph.SourceOptions{Mirror: true}),
		idemgraph.Vertices("Doc", idemgraph.Slice(docs), nil),
	}}
}

// The second edition takes a last grant away, swaps one, hides a public record,
// publishes one, deletes one, and adds one that nobody may see.
var (
	firstEdition = []doc{
		{ID: "a", Rev: 1, Text: new("one"), Users: list("ann"), Parts: []part{{"p"}, {"q"}}, Topics: list("x")},
		{ID: "b", Rev: 1, Teams: list("ops")},
		{ID: "c", Rev: 1, Public: true, Parts: []part{{"r"}}},
		{ID: "d", Rev: 1, Users: list("bob")},
		{ID: "e", Rev: 1, Users: list("bob"), Parts: []part{{"s"}}},
	}
	secondEdition = []doc{
		{ID: "a", Rev: 2, Parts: []part{{"p2"}}, Topics: list("y")},
		{ID: "b", Rev: 2, Users: list("bob"), Parts: []part{{"new"}}},
		{ID: "c", Rev: 2, Text: new("now secret"), Parts: []part{{"r2"}}},
		{ID: "d", Rev: 2, Public: true},
		{ID: "e", Rev: 2, Gone: true},
		{ID: "f", Rev: 2, Text: new("draft")},
	}
)

const hidden = " _OwnedBy>" + nobodyUID

var secondGraph = []string{
	"Doc/a ABOUT>Topic/y HAS_PART>Part/a#0" + hidden + " rev=2 text=",
	"Doc/b HAS_PART>Part/b#0" + hidden + " _OwnedBy>_User/bob rev=2",
	"Doc/c HAS_PART>Part/c#0" + hidden + " rev=2 text=now secret",
	"Doc/d _OwnedBy>" + everybodyUID + hidden + " rev=2",
	"Doc/f" + hidden + " rev=2 text=draft",
	"Part/a#0" + hidden + " text=p2",
	"Part/b#0" + hidden + " _OwnedBy>_User/bob text=new",
	"Part/c#0" + hidden + " text=r2",
	"_AccessGroup/idemgraph-nobody",
	"_AccessGroup/ops _HasMember>_User/bob",
	"_User/ann",
	"_User/bob _MemberOf>_AccessGroup/ops",
}

func apply(t *testing.T, job idemgraph.Job, state string) *idemgraph.Report {
	t.Helper()
	report, err := job.Apply(t.Context(), &idemgraph.Options{StateDir: state})
	check(t, err)
	return report
}

var recordTypes = list("Doc", "Part", "_AccessGroup", "_User")

func checkGraph(t *testing.T, w *workspace, want []string) {
	t.Helper()
	if got := w.graph(recordTypes...); !slices.Equal(got, want) {
		t.Fatalf("the workspace holds\n%s\nand not\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestRunsConverge(t *testing.T) {
	for _, keepState := range []bool{true, false} {
		w, dir := newWorkspace(t), t.TempDir()
		state := func() string {
			if keepState {
				return dir
			}
			return t.TempDir()
		}
		first, second := desk(w, list("ann"), firstEdition...), desk(w, list("bob"), secondEdition...)
		_, err := first.Plan(t.Context(), &idemgraph.Options{StateDir: state()})
		check(t, err)
		if i := slices.IndexFunc(w.requests, func(r request) bool { return !strings.HasSuffix(r.Path, "/query") }); i >= 0 {
			t.Errorf("plan sent %v", w.requests[i])
		}
		for _, job := range []idemgraph.Job{first, second} {
			apply(t, job, state())
			if again := apply(t, job, state()); again.Sent != 0 {
				t.Errorf("a second run sent %d rows: %+v", again.Sent, again.Examples)
			}
			_, err := job.Verify(t.Context(), &idemgraph.Options{StateDir: state()})
			check(t, err)
		}
		checkGraph(t, w, secondGraph)

		// Old versions neither overwrite nor come back from the dead.
		apply(t, desk(w, list("bob"), firstEdition...), state())
		checkGraph(t, w, secondGraph)
		checkShapes(t, w.requests)
	}
}

// watch fails if a record or a part is ever visible to someone whom the edition that
// it holds, or the next, does not allow. Within a commit a node may be ownerless only
// while it is empty.
func watch(t *testing.T, w *workspace) {
	allowed := map[string][]string{}
	for _, d := range slices.Concat(firstEdition, secondEdition) {
		var viewers []string
		for _, name := range d.Users {
			viewers = append(viewers, "_User/"+name)
		}
		for _, name := range d.Teams {
			viewers = append(viewers, "_AccessGroup/"+name)
		}
		if d.Public {
			viewers = append(viewers, everybodyUID)
		}
		allowed[d.ID] = append(allowed[d.ID], viewers...)
		allowed[fmt.Sprint(d.ID, d.Rev)] = viewers
	}
	w.observe = func(whole bool) {
		for uid, n := range w.nodes {
			if kind := typeOf(uid); kind != "Doc" && kind != "Part" || !whole && len(n.content) == 2 {
				continue
			}
			id := strings.TrimPrefix(uid, typeOf(uid)+"/")[:1]
			if n.content["rev"] == 2.0 || n.content["text"] == "p2" || n.content["text"] == "r2" {
				id += "2"
			}
			for _, viewer := range w.viewers(uid) {
				if !slices.Contains(allowed[id], viewer) {
					t.Errorf("after %d requests %s can see %s: %v", len(w.requests), viewer, uid, n.content)
				}
			}
		}
	}
}

func TestNoCutExposesARestrictedNode(t *testing.T) {
	w, startState := newWorkspace(t), t.TempDir()
	watch(t, w)
	for _, job := range []idemgraph.Job{desk(w, list("ann"), firstEdition...), desk(w, list("bob"), secondEdition...)} {
		start := copyNodes(w.nodes)
		rewind := func() string {
			state := t.TempDir()
			w.restore(copyNodes(start))
			check(t, os.CopyFS(state, os.DirFS(startState)))
			return state
		}
		endState := rewind()
		apply(t, job, endState)
		end, uncut, want := w.nodes, w.cut(never), w.graph(recordTypes...)

		for cut := 1; cut < len(uncut) && !t.Failed(); cut++ {
			state := rewind()
			w.cut(cut)
			// Reads that run side by side make the number of requests vary a little.
			if _, err := job.Apply(t.Context(), &idemgraph.Options{StateDir: state}); err == nil && cut < len(uncut)*9/10 {
				t.Fatalf("a run that was cut after %d of %d requests ended well", cut, len(uncut))
			}
			// Only a commit leaves the next run something new to start from.
			if made := w.cut(never); strings.HasSuffix(made[len(made)-1].Path, "/commit") {
				apply(t, job, state)
				checkGraph(t, w, want)
			}
		}
		w.restore(end)
		startState = endState
	}
	checkGraph(t, w, secondGraph)
}

func copyNodes(nodes map[string]*storedNode) map[string]*storedNode {
	copied := map[string]*storedNode{}
	for uid, n := range nodes {
		copied[uid] = &storedNode{maps.Clone(n.content), slices.Clone(n.edges)}
	}
	return copied
}

func TestAccessGivenByOthersIsRevoked(t *testing.T) {
	type memo struct {
		ID    string   `graph:"id,key,nostore"`
		Teams []string `graph:"teams,teams"`
	}
	w := newWorkspace(t)
	w.create("_User/eve")
	for id, owners := range map[string][]wireEdge{
		"ownerless": nil,
		"public":    {{"_OwnedBy", "_AccessGroup", everybodyUID}},
		"shared":    {{"_OwnedBy", "_User", "_User/eve"}},
	} {
		w.nodes["Doc/"+id] = &storedNode{content: map[string]any{"IdemKey": id}, edges: owners}
	}
	memos := []memo{{ID: "ownerless"}, {ID: "public"}, {ID: "shared", Teams: list("ops")}}
	apply(t, idemgraph.Job{Name: "memos", Target: w.url, VID: idemgraph.VIDKey, Sources: []idemgraph.Source{idemgraph.Vertices("Doc", idemgraph.Slice(memos), nil)}}, t.TempDir())
	checkGraph(t, w, []string{
		"Doc/ownerless" + hidden, "Doc/public" + hidden, "Doc/shared" + hidden + " _OwnedBy>_AccessGroup/ops",
		"_AccessGroup/idemgraph-nobody", "_AccessGroup/ops", "_User/eve",
	})
}

func TestRevokingOutlivesTheLossOfAGranteesNode(t *testing.T) {
	w := newWorkspace(t)
	d := mustOpen(t, w.url)
	check(t, errors.Join(d.write(target.Put, "Doc", "d"), d.write(target.Put, "Team", "ops", "ops"), d.write(target.Put, "VISIBLE_TO", "d>ops")))
	delete(w.nodes, "Team/ops")
	check(t, mustOpen(t, w.url).write(target.Delete, "VISIBLE_TO", "d>ops"))
	checkGraph(t, w, []string{"Doc/d" + hidden, "_AccessGroup/idemgraph-nobody", "_AccessGroup/ops"})
}

func TestWhatCannotBeSentIsAReject(t *testing.T) {
	w, state := newWorkspace(t), t.TempDir()
	w.create("_User/known")
	apply(t, desk(w, nil, doc{ID: "a", Rev: 1, Size: new(5), Users: list("ann")}), state)
	var reasons []string
	_, err := desk(w, nil, doc{ID: "a", Rev: 2}, doc{ID: "b", Users: list("known", "unknown")}, doc{ID: "c", Teams: list("idemgraph-nobody")}).
		Apply(t.Context(), &idemgraph.Options{StateDir: state, OnReject: func(r idemgraph.Reject) { reasons = append(reasons, r.Reason) }})
	if _, ok := errors.AsType[*idemgraph.RejectError](err); !ok || len(reasons) != 3 {
		t.Fatalf("got %v: %q", err, reasons)
	}
	for i, want := range []string{"size would become null", `has no user "unknown"`, "is taken by the team"} {
		if !strings.Contains(reasons[i], want) {
			t.Errorf("%q should say %q", reasons[i], want)
		}
	}
	want := []string{"Doc/a" + hidden + " rev=1 size=5", "Doc/b" + hidden + " _OwnedBy>_User/known rev=0", "Doc/c" + hidden + " rev=0"}
	if got := w.graph("Doc"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWorkspaceThatReturnsNoFieldsIsRefused(t *testing.T) {
	w := newWorkspace(t)
	w.ignoreFields = true
	_, err := desk(w, nil, firstEdition...).Apply(t.Context(), &idemgraph.Options{StateDir: t.TempDir()})
	if !errors.Is(err, idemgraph.ErrRefused) || !strings.Contains(err.Error(), "does not return fields") {
		t.Errorf("got %v", err)
	}
	checkGraph(t, w, []string{"_AccessGroup/idemgraph-nobody"})
}

func TestMirrorListsSeveralPages(t *testing.T) {
	type topic struct {
		N int `graph:"n,key"`
	}
	w := newWorkspace(t)
	var topics []topic
	var want []string
	for n := 100; n < 700; n++ {
		topics, want = append(topics, topic{n}), append(want, fmt.Sprintf("Topic/%d n=%[1]d", n))
	}
	for _, part := range [][]topic{topics, topics[1:599]} {
		source := idemgraph.Vertices("Topic", idemgraph.Slice(part), &idemgraph.SourceOptions{Mirror: true})
		apply(t, idemgraph.Job{Name: "topics", Target: w.url, VID: idemgraph.VIDKey, Sources: []idemgraph.Source{source}}, t.TempDir())
	}
	if got := w.graph("Topic"); !slices.Equal(got, want[1:599]) {
		t.Errorf("got %q", got)
	}
}
