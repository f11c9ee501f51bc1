package storage

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	common "github.com/vesoft-inc/nebula-go/v3/nebula"

	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage/wire"
)

// quickTries are the pauses before each further try at a partition. They are
// enough to follow a leader; waiting for an election is the engine's business.
var quickTries = []time.Duration{0, 10 * time.Millisecond, 50 * time.Millisecond}

// request is a call to storaged. Each has the space as its first field, then a
// map from partitions to their shares, then fields of its own.
type request struct {
	method string
	// step is how far the map's field id is above 1.
	step      int
	shareType wire.Type
	shares    []share
	tail      wire.Buffer
	// read is nil for a write. It gets each reply in which nothing failed, at
	// the field after the first.
	read func(*wire.Reader) error
}

// share is one partition's part of a request: a struct, or count list elements.
type share struct {
	part, count int
	body        []byte
}

// call is the part of a request that goes to one host.
type call struct {
	addr   string
	shares []share
	reply  wire.Reader
	err    error
	*buffers
}

type buffers struct{ out, in []byte }

var bufferPool = sync.Pool{New: func() any { return new(buffers) }}

// send delivers each share to its partition's leader. It repeats only shares
// that were turned away, so read never sees a row twice.
func (t *Target) send(ctx context.Context, s *Space, req *request) error {
	pending := req.shares
	for try := 0; len(pending) > 0; try++ {
		var err error
		if pending, err = t.sendOnce(ctx, s, req, pending); err == nil {
			break
		}
		if target.Classify(err) != target.Transient || len(pending) == 0 {
			return err
		}
		if try == len(quickTries) {
			t.forget()
			return err
		}
		if err := target.Pause(ctx, quickTries[try]); err != nil {
			return err
		}
	}
	return nil
}

func (t *Target) sendOnce(ctx context.Context, s *Space, req *request, shares []share) (again []share, err error) {
	calls := s.route(shares)
	var others sync.WaitGroup
	for _, c := range calls[1:] {
		others.Go(func() { t.exchange(ctx, s, req, c) })
	}
	t.exchange(ctx, s, req, calls[0])
	others.Wait()
	defer func() {
		for _, c := range calls {
			bufferPool.Put(c.buffers)
		}
	}()

	for _, c := range calls {
		failed, failure := s.settle(req, c)
		again, err = append(again, failed...), worse(err, failure)
		if failure == nil && req.read != nil {
			if err := req.read(&c.reply); err != nil {
				return nil, err
			}
		}
	}
	return again, err
}

func (s *Space) route(shares []share) []*call {
	s.mu.Lock()
	defer s.mu.Unlock()
	var calls []*call
	for _, sh := range shares {
		at := slices.IndexFunc(calls, func(c *call) bool { return c.addr == s.leaders[sh.part] })
		if at < 0 {
			at, calls = len(calls), append(calls, &call{addr: s.leaders[sh.part], buffers: bufferPool.Get().(*buffers)})
		}
		calls[at].shares = append(calls[at].shares, sh)
	}
	return calls
}

func (t *Target) exchange(ctx context.Context, s *Space, req *request, c *call) {
	b := wire.Buffer(c.out[:0]).Field(1, wire.I32).Int(int64(s.ID))
	b = b.Field(req.step, wire.Map).Map(len(c.shares), wire.I32, req.shareType)
	for _, sh := range c.shares {
		if b = b.Int(int64(sh.part)); req.shareType == wire.List {
			b = b.List(sh.count, wire.Struct)
		}
		b = b.Raw(sh.body)
	}
	c.out = b.Raw(req.tail).End()
	c.reply, c.err = t.client.Call(ctx, c.addr, req.method, c.out, &c.in)
}

// settle reads how a call went, and returns the shares to send again.
func (s *Space) settle(req *request, c *call) (again []share, err error) {
	var failures []failure
	if c.err == nil {
		failures = readFailures(&c.reply)
		c.err = c.reply.Err()
	}
	if c.err != nil {
		for _, sh := range c.shares {
			s.redirect(sh.part, c.addr, "")
		}
		if req.read != nil {
			return c.shares, unreachable(target.Transient, "storaged", c.addr, c.err)
		}
		return c.shares, unreachable(target.Unanswered, "storaged", c.addr, c.err)
	}
	if len(failures) == 0 {
		return nil, nil
	}
	for _, f := range failures {
		if f.code == common.ErrorCode_E_LEADER_CHANGED || f.code == common.ErrorCode_E_PART_NOT_FOUND {
			s.redirect(f.part, c.addr, f.leader)
		}
		err = worse(err, f.describe(req, c.addr))
	}
	// A failed read may hold some rows of the partitions that failed, and a
	// failure of the whole call names none of those that were sent.
	again = slices.DeleteFunc(slices.Clone(c.shares), func(sh share) bool {
		return !slices.ContainsFunc(failures, func(f failure) bool { return f.part == sh.part })
	})
	if req.read != nil || len(again) < len(failures) {
		again = c.shares
	}
	return again, err
}

// redirect moves a partition off a host that has turned it away: to the leader
// that the host named, or else to the next replica.
func (s *Space) redirect(part int, from, to string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if part < 1 || part > s.Partitions || s.leaders[part] != from {
		return
	}
	peers := s.Peers[part]
	if !slices.Contains(peers, to) {
		to = peers[(slices.Index(peers, from)+1)%len(peers)]
	}
	s.leaders[part] = to
}

type failure struct {
	code   common.ErrorCode
	part   int
	leader string
}

func (f failure) describe(req *request, addr string) error {
	return &target.Error{Class: classOf(f.code), Err: fmt.Errorf("storaged %s: %s: partition %d: %v", addr, req.method, f.part, f.code)}
}

// readFailures reads the ResponseCommon with which every reply starts.
func readFailures(r *wire.Reader) []failure {
	const result, failedParts = 1, 1
	if !r.Find(result) || !r.Find(failedParts) {
		r.Fail()
	}
	n, _ := r.List()
	failures := make([]failure, n)
	for i := range failures {
		for id, t := r.Field(0); t != wire.Stop; id, t = r.Field(id) {
			switch id {
			case 1:
				failures[i].code = common.ErrorCode(r.Int())
			case 2:
				failures[i].part = int(r.Int())
			case 3:
				failures[i].leader = address(string(nextField(r).Binary()), int(nextField(r).Int()))
				r.End()
			default:
				r.Skip(t)
			}
		}
	}
	r.End()
	return failures
}

// nextField moves to the next field of a struct whose fields are always sent.
func nextField(r *wire.Reader) *wire.Reader {
	if _, t := r.Field(0); t == wire.Stop {
		r.Fail()
	}
	return r
}
