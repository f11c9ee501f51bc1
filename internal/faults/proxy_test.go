package faults

import (
	"net"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
)

// fate is what a proxy does with a request that writes.
type fate int

const (
	pass fate = iota
	// cut closes the connection in the middle of the request.
	cut
	// loseReply delivers the request, and closes the connection on the reply.
	loseReply
	// delay delivers the request a little late.
	delay
	// stall keeps the request until release, and the connection silent.
	stall
)

// proxy stands between the command and each graphd.
type proxy struct {
	// decide is given each request that writes, and its number from 1.
	decide func(write int64, request string) fate
	// writes, stalls and connections count what has come so far.
	writes, stalls, connections atomic.Int64

	released chan struct{}
	// release delivers the stalled requests, and returns once they are answered.
	release func()
	stalled sync.WaitGroup
}

// behindProxy returns a copy of s that reaches its graph through a new proxy.
func (s *site) behindProxy(cluster *nebulatest.Cluster, decide func(write int64, request string) fate) (*site, *proxy) {
	p, far := &proxy{decide: decide, released: make(chan struct{})}, *s
	p.release = sync.OnceFunc(func() {
		close(p.released)
		p.stalled.Wait()
	})
	s.t.Cleanup(p.release)
	for _, graphd := range cluster.Graphd {
		far.target = strings.Replace(far.target, graphd.Addr, p.listen(s.t, graphd.Addr), 1)
	}
	return &far, p
}

func passAll(int64, string) fate { return pass }

// stallAll stalls the requests that hold text.
func stallAll(text string) func(int64, string) fate {
	return func(_ int64, request string) fate {
		if strings.Contains(request, text) {
			return stall
		}
		return pass
	}
}

func (p *proxy) awaitStall(t *testing.T) {
	t.Helper()
	eventually(t, "a write is stalled", func() bool { return p.stalls.Load() > 0 })
}

func (p *proxy) listen(t *testing.T, graphd string) (addr string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { must(t, listener.Close()) })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.connections.Add(1)
			go p.serve(client, graphd)
		}
	}()
	return listener.Addr().String()
}

// serve relays one connection. Any error ends it, as the other side then sees.
func (p *proxy) serve(client net.Conn, graphd string) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", graphd)
	if err != nil {
		return
	}
	var mute atomic.Bool
	hangUp := make(chan struct{})
	go func() {
		relay(server, func(reply []byte) bool { return !mute.Load() && send(client, reply) })
		_ = client.Close()
		close(hangUp)
	}()
	defer func() { _ = server.Close() }()
	relay(client, func(request []byte) bool {
		switch p.fateOf(request) {
		case cut:
			send(server, request[:len(request)/2])
			return false
		case loseReply:
			mute.Store(true)
		case delay:
			time.Sleep(100 * time.Millisecond)
		case stall:
			p.stalled.Add(1)
			defer p.stalled.Done()
			p.stalls.Add(1)
			<-p.released
			if mute.Store(true); send(server, request) {
				<-hangUp
			}
			return false
		}
		return send(server, request)
	})
}

var writeStatement = regexp.MustCompile(`(INSERT|DELETE|UPSERT|UPDATE) `)

func (p *proxy) fateOf(request []byte) fate {
	if !writeStatement.Match(request) {
		return pass
	}
	return p.decide(p.writes.Add(1), string(request))
}

// relay passes on what it reads until either side gives up. The requests of these
// tests are small enough to arrive in one piece.
func relay(from net.Conn, forward func([]byte) bool) {
	buffer := make([]byte, 64<<10)
	for {
		if n, err := from.Read(buffer); err != nil || !forward(buffer[:n]) {
			return
		}
	}
}

func send(to net.Conn, data []byte) bool {
	_, err := to.Write(data)
	return err == nil
}
