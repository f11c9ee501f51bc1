package servertest

import (
	"io"
	"net"
	"sync"
	"testing"
)

// Relay passes connections on to a server, and can cut them as a network would.
type Relay struct {
	// Host is the host:port to connect to.
	Host string

	mu    sync.Mutex
	conns []net.Conn
}

// NewRelay returns a relay to a port on loopback.
func NewRelay(t *testing.T, port string) *Relay {
	t.Helper()
	return NewRelayWith(t, port, func(_ *Relay, to io.Writer, from io.Reader) { _, _ = io.Copy(to, from) })
}

// NewRelayWith is NewRelay with a function that carries one direction of a
// connection, and returns when that ends.
func NewRelayWith(t *testing.T, port string, carry func(r *Relay, to io.Writer, from io.Reader)) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	r := &Relay{Host: listener.Addr().String()}
	t.Cleanup(func() {
		Must(t, listener.Close())
		r.Cut()
	})
	pass := func(to, from net.Conn) {
		carry(r, to, from)
		_ = to.Close()
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", "127.0.0.1:"+port)
			if err != nil {
				_ = client.Close()
				continue
			}
			r.mu.Lock()
			r.conns = append(r.conns, client, server)
			r.mu.Unlock()
			go pass(client, server)
			go pass(server, client)
		}
	}()
	return r
}

// Cut closes every open connection in good order, which is the kind of break
// that looks most like an end.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		_ = conn.Close()
	}
	r.conns = nil
}
