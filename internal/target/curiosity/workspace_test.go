package curiosity_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// request is what a client sent, as testdata/requests.json has it.
type request struct {
	Method, Path, Authorization string
	ContentType                 string `json:"content_type"`
	Query                       map[string]string
	Body                        any
}

type wireRef struct{ U, K, T string }

// uid is TYPE/KEY here, which the driver must not know.
func (r wireRef) uid() string {
	if r.U != "" {
		return r.U
	}
	return r.T + "/" + r.K
}

type wireEdge struct{ T, N, U string }

type wireOperation struct {
	S, T wireRef
	E    string
	C    map[string]any
	F    int
}

type wireStep struct {
	Op   string
	Args struct {
		NodeType, EdgeType, EmitKey string
		Nodes                       []wireRef
		Count                       int
		Fields                      []string
	}
}

type storedNode struct {
	content map[string]any
	edges   []wireEdge
}

const (
	everybodyUID = "PUBL1CaccesSgr8up11111"
	nobodyUID    = "_AccessGroup/idemgraph-nobody"
)

// workspace records requests, and folds them into nodes as the official client's
// documentation words them. It shows what our requests add up to, and nothing about
// a server. Where the sources disagree, it takes the stricter view.
type workspace struct {
	url string

	mu       sync.Mutex
	nodes    map[string]*storedNode
	requests []request
	// cutAfter, unless negative, is how many more requests succeed.
	cutAfter int
	// ignoreFields makes queries return no fields.
	ignoreFields bool
	// observe, if set, is called after each operation and, with whole set, after
	// each request.
	observe func(whole bool)
}

func newWorkspace(t *testing.T) *workspace {
	w := &workspace{nodes: map[string]*storedNode{everybodyUID: {}}, cutAfter: never}
	server := httptest.NewServer(w)
	t.Cleanup(server.Close)
	w.url = strings.Replace(server.URL, "http://", "curiosity://:library-token@", 1)
	return w
}

const never = -1

// cut lets so many more requests succeed, and returns those made so far. It locks,
// as restore does, since a read that a failed run abandoned may still arrive.
func (w *workspace) cut(after int) []request {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cutAfter = after
	return slices.Clone(w.requests)
}

// restore replaces the nodes, and forgets the requests.
func (w *workspace) restore(nodes map[string]*storedNode) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.nodes, w.requests = nodes, nil
}

func (w *workspace) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	payload, err := w.answer(in)
	if w.observe != nil {
		w.observe(true)
	}
	_ = json.NewEncoder(out).Encode(map[string]any{"Success": err == nil, "Message": fmt.Sprint(err), "Payload": payload})
}

func (w *workspace) answer(in *http.Request) (payload any, err error) {
	if w.cutAfter == 0 {
		return nil, fmt.Errorf("cut")
	}
	w.cutAfter--
	r := request{Method: in.Method, Path: in.URL.Path, Authorization: in.Header.Get("Authorization"), ContentType: in.Header.Get("Content-Type"), Query: map[string]string{}}
	for name, values := range in.URL.Query() {
		r.Query[name] = values[0]
	}
	body, err := io.ReadAll(in.Body)
	if err != nil || json.Unmarshal(body, &r.Body) != nil {
		return nil, fmt.Errorf("the body %q is not JSON", body)
	}
	w.requests = append(w.requests, r)

	switch strings.TrimPrefix(r.Path, "/api/lib/v2/") {
	case "create-user":
		return w.create("_User/" + r.Query["userName"]), nil
	case "create-team":
		return w.create("_AccessGroup/" + r.Query["teamName"]), nil
	case "query":
		var steps []wireStep
		err = json.Unmarshal(body, &steps)
		return w.query(steps), err
	case "commit":
		var operations []wireOperation
		err = json.Unmarshal(body, &operations)
		for i := 0; i < len(operations) && err == nil; i++ {
			if err = w.apply(operations[i]); w.observe != nil {
				w.observe(false)
			}
		}
	}
	return nil, err
}

func (w *workspace) create(uid string) string {
	if w.nodes[uid] == nil {
		w.nodes[uid] = &storedNode{}
	}
	return `"` + uid + `"`
}

func (w *workspace) apply(op wireOperation) error {
	n, edge := w.nodes[op.S.uid()], wireEdge{op.E, op.T.T, op.T.uid()}
	switch {
	case n == nil && (op.F == 1 || op.F == 2):
		w.nodes[op.S.uid()] = &storedNode{content: op.C}
		op.C["IdemKey"] = op.S.K
	case n == nil || op.E != "" && w.nodes[edge.U] == nil:
		return fmt.Errorf("%+v names a node that does not exist", op)
	case op.F == 1:
		maps.Copy(n.content, op.C)
	case op.F == 8:
		delete(w.nodes, op.S.uid())
	case op.F == 32 && !slices.Contains(n.edges, edge):
		n.edges = append(n.edges, edge)
	case op.F == 128:
		n.edges = slices.DeleteFunc(n.edges, func(e wireEdge) bool { return e == edge })
	}
	return nil
}

func typeOf(uid string) string {
	name, _, _ := strings.Cut(uid, "/")
	return name
}

func (w *workspace) query(steps []wireStep) any {
	var current []string
	nodes, counts := map[string][]any{}, map[string]int{}
	for _, s := range steps {
		switch s.Op {
		case "StartAt":
			current = slices.DeleteFunc(slices.Sorted(maps.Keys(w.nodes)), func(uid string) bool {
				return typeOf(uid) != s.Args.NodeType && !slices.ContainsFunc(s.Args.Nodes, func(r wireRef) bool { return r.uid() == uid })
			})
		case "Out":
			current = w.ends(current[0], s.Args.EdgeType)
		case "Skip":
			current = current[s.Args.Count:]
		case "Take":
			current = current[:min(s.Args.Count, len(current))]
		case "EmitCount":
			counts[s.Args.EmitKey] = len(current)
		default:
			for _, uid := range current {
				nodes[s.Args.EmitKey] = append(nodes[s.Args.EmitKey], w.emit(uid, s))
			}
		}
	}
	return map[string]any{"R": nodes, "C": counts, "MS": 0.1}
}

func (w *workspace) emit(uid string, s wireStep) any {
	content := maps.Clone(w.nodes[uid].content)
	maps.DeleteFunc(content, func(name string, _ any) bool { return w.ignoreFields || !slices.Contains(s.Args.Fields, name) })
	node := map[string]any{"U": uid, "T": typeOf(uid), "C": content}
	if s.Op == "EmitWithEdges" {
		node["E"] = w.nodes[uid].edges
	}
	return node
}

func (w *workspace) ends(uid, edgeType string) (ends []string) {
	for _, edge := range w.nodes[uid].edges {
		if edge.T == edgeType {
			ends = append(ends, edge.U)
		}
	}
	slices.Sort(ends)
	return ends
}

// viewers returns the owners of a node that count: everybody, if it has none.
func (w *workspace) viewers(uid string) []string {
	owners := w.ends(uid, "_OwnedBy")
	if len(owners) == 0 {
		return []string{everybodyUID}
	}
	return slices.DeleteFunc(owners, func(owner string) bool { return owner == nobodyUID })
}

// graph spells the nodes of some types, with their fields and edges.
func (w *workspace) graph(types ...string) (lines []string) {
	for uid, n := range w.nodes {
		if !slices.Contains(types, typeOf(uid)) {
			continue
		}
		var parts []string
		for name, value := range n.content {
			if !strings.HasPrefix(name, "Idem") {
				parts = append(parts, fmt.Sprintf("%s=%v", name, value))
			}
		}
		for _, edge := range n.edges {
			if edge.T != "_Owns" {
				parts = append(parts, edge.T+">"+edge.U)
			}
		}
		slices.Sort(parts)
		lines = append(lines, strings.Join(append([]string{uid}, parts...), " "))
	}
	slices.Sort(lines)
	return lines
}
