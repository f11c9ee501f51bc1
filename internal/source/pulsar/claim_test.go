package pulsar

import (
	"bytes"
	"net"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph/internal/follow/followtest"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
	"github.com/idemgraph/idemgraph/internal/source/stream"
)

// network is one process's way to the broker. Unlike servertest.Relay it puts its own
// address in the broker's answers, since the client goes where they say.
type network struct {
	host, broker string
	// flow is locked while nothing gets through.
	flow  sync.RWMutex
	mu    sync.Mutex
	conns []net.Conn
}

func newNetwork(t *testing.T, broker string) *network {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	servertest.Must(t, err)
	n := &network{host: listener.Addr().String(), broker: broker}
	t.Cleanup(func() {
		servertest.Must(t, listener.Close())
		n.reset()
	})
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", broker)
			if err != nil {
				_ = client.Close()
				continue
			}
			n.mu.Lock()
			n.conns = append(n.conns, client, server)
			n.mu.Unlock()
			go n.pass(client, server)
			go n.pass(server, client)
		}
	}()
	return n
}

func (n *network) pass(to, from net.Conn) {
	for buffer := make([]byte, 1<<16); ; {
		size, err := from.Read(buffer)
		n.flow.RLock()
		_, failure := to.Write(bytes.ReplaceAll(buffer[:size], []byte(n.broker), []byte(n.host)))
		n.flow.RUnlock()
		if err != nil || failure != nil {
			_ = to.Close()
			return
		}
	}
}

func (n *network) reset() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, conn := range n.conns {
		_ = conn.Close()
	}
}

// testCutOff has the broker give up a silent process, or see its connection close.
func testCutOff(t *testing.T, b followtest.Broker, topic string, closes bool) {
	address, err := url.Parse(b.URL)
	servertest.Must(t, err)
	way := newNetwork(t, address.Host)
	outage := followtest.Outage{Far: b, Begin: way.flow.Lock, End: way.flow.Unlock}
	outage.Far.URL = "pulsar://" + way.host + "/"
	if closes {
		outage.Begin, outage.End = way.reset, func() {}
	}
	servertest.Must(t, b.CutOff(t, topic, outage))
}

// testComingAndGoing has one process join, now and then, just as the last one leaves.
func testComingAndGoing(t *testing.T, b followtest.Broker, name string) {
	b.Create(t, name, 4)
	topic, err := stream.Open(source.Options{URL: b.URL + name}, "", New)
	servertest.Must(t, err)
	var processes sync.WaitGroup
	for range 2 {
		processes.Go(func() {
			for i := range 60 {
				consumer, err := topic.Join(t.Context(), stream.Membership{Group: "one"})
				if err != nil {
					t.Error(err)
					return
				}
				consumer.Close()
				time.Sleep(time.Duration(i%30) * time.Millisecond)
			}
		})
	}
	processes.Wait()
}
