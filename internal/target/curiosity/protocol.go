package curiosity

import "encoding/json"

// What the workspace has built in.
const (
	userType = "_User"
	teamType = "_AccessGroup"

	// everybodyUID is the team of all who are signed in. privateUID is a mark of the
	// workspace's own, which is neither relied on nor removed.
	everybodyUID = "PUBL1CaccesSgr8up11111"
	privateUID   = "PRivAtEAcceSSGroUP1111"
)

var everybody = ref{Type: teamType, UID: everybodyUID}

// ref names a node by one of Key and UID.
type ref struct{ Type, Key, UID string }

// MarshalJSON sends the other of the two as null, as the official client does.
func (r ref) MarshalJSON() ([]byte, error) {
	wire := struct {
		U, K *string
		T    string
	}{K: &r.Key, T: r.Type}
	if r.UID != "" {
		wire.U, wire.K = &r.UID, nil
	}
	return json.Marshal(wire)
}

// action is what an operation does.
type action int

const (
	addOrUpdate action = 1
	addIfAbsent action = 2
	deleteNode  action = 8
	link        action = 32
	unlink      action = 128
)

// fields is the content of a node. It holds no null, which the client never sends.
type fields map[string]json.RawMessage

// operation is one item of a commit.
type operation struct {
	Node    ref    `json:"S"`
	To      ref    `json:"T,omitzero"`
	Edge    string `json:"E,omitzero"`
	Content fields `json:"C,omitzero"`
	Action  action `json:"F"`
}

// pair is a built-in relation: an edge and its reverse, which come and go together.
type pair struct{ forward, reverse string }

var (
	ownedBy  = pair{"_OwnedBy", "_Owns"}
	memberOf = pair{"_MemberOf", "_HasMember"}
	adminOf  = pair{"_AdminOf", "_HasAdmin"}
)

func (p pair) operations(a action, from, to ref) []operation {
	return []operation{{Node: from, To: to, Edge: p.forward, Action: a}, {Node: to, To: from, Edge: p.reverse, Action: a}}
}

// step is one step of a query, which works on a current collection of nodes.
type step struct {
	Op   string    `json:"op"`
	Args arguments `json:"args"`
}

type arguments struct {
	NodeType string   `json:"nodeType,omitzero"`
	Nodes    []ref    `json:"nodes,omitzero"`
	EdgeType string   `json:"edgeType,omitzero"`
	Count    *int     `json:"count,omitzero"`
	EmitKey  string   `json:"emitKey,omitzero"`
	Fields   []string `json:"fields,omitzero"`
}

// The names under which a query returns its nodes and their number.
const (
	nodesKey = "nodes"
	countKey = "count"
)

func startAtType(name string) step { return step{"StartAt", arguments{NodeType: name}} }
func startAt(nodes ...ref) step    { return step{"StartAt", arguments{Nodes: nodes}} }
func out(edgeType string) step     { return step{"Out", arguments{EdgeType: edgeType}} }
func skip(n int) step              { return step{"Skip", arguments{Count: &n}} }
func take(n int) step              { return step{"Take", arguments{Count: &n}} }
func emitCount() step              { return step{"EmitCount", arguments{EmitKey: countKey}} }

// emit returns the nodes with the named fields. The official client documents that
// argument and builds it, but fails to send it; see docs/curiosity.md.
func emit(names ...string) step { return step{"Emit", arguments{EmitKey: nodesKey, Fields: names}} }

func emitWithEdges(names ...string) step { return step{"EmitWithEdges", emit(names...).Args} }

// result is the answer to a query.
type result struct {
	Nodes  map[string][]emitted `json:"R"`
	Counts map[string]int       `json:"C"`
}

// emitted is a node in a result. It has no key, unless a field holds that.
type emitted struct {
	UID     string    `json:"U"`
	Type    string    `json:"T"`
	Content fields    `json:"C"`
	Edges   []outEdge `json:"E"`
}

func (e *emitted) ref() ref { return ref{Type: e.Type, UID: e.UID} }

// outEdge leaves an emitted node.
type outEdge struct {
	Type     string `json:"T"`
	NodeType string `json:"N"`
	UID      string `json:"U"`
}

// ends returns where the node's edges of one type lead.
func (e *emitted) ends(edgeType string) (ends []ref) {
	for _, edge := range e.Edges {
		if edge.Type == edgeType {
			ends = append(ends, ref{Type: edge.NodeType, UID: edge.UID})
		}
	}
	return ends
}
