package kafka

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/idemgraph/idemgraph/internal/follow"
	"github.com/idemgraph/idemgraph/internal/follow/followtest"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source/remote"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
	"github.com/idemgraph/idemgraph/internal/source/stream"
	"github.com/idemgraph/idemgraph/internal/target"
)

// network is one process's way to the broker.
type network struct{ down atomic.Bool }

func (n *network) newBroker(address remote.Address) (stream.Broker, error) {
	made, err := New(address)
	if b, ok := made.(*broker); ok {
		b.options = append(b.options, kgo.Dialer(func(ctx context.Context, kind, host string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, kind, host)
			return link{conn, n}, err
		}))
	}
	return made, err
}

type link struct {
	net.Conn
	network *network
}

func (l link) Write(b []byte) (int, error) {
	if l.network.down.Load() {
		return 0, net.ErrClosed
	}
	return l.Conn.Write(b)
}

// slowGraph calls meanwhile when a batch first looks up a person.
type slowGraph struct {
	target.Target
	meanwhile func()
}

func (g slowGraph) Get(ctx context.Context, label *model.Label, keys []model.Key, visit target.Visit) error {
	err := g.Target.Get(ctx, label, keys, visit)
	if label.Name == "Person" {
		g.meanwhile()
	}
	return err
}

// testCutOff has a consumer lose the broker between reading the graph and writing it,
// for as long as another takes to load a newer message.
func testCutOff(t *testing.T, b followtest.Broker, topic string, heals bool) {
	b.Create(t, topic, 1)
	b.Produce(t, topic, followtest.Person("a", 1, ""))
	successor := b.NewGraph(t, topic)
	successor.Apply(t)
	b.Produce(t, topic, followtest.Person("a", 2, ""))

	var way network
	b.New = way.newBroker
	g := b.NewGraph(t, topic)
	g.Dir = successor.Dir
	held, replaced, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	task := g.Task(t)
	task.Target = slowGraph{task.Target, sync.OnceFunc(func() {
		way.down.Store(true)
		close(held)
		<-replaced
		way.down.Store(!heals)
	})}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() {
		// One that keeps going is stopped once it has got over the loss.
		_, err := follow.Apply(ctx, task, follow.Options{Forever: heals, OnStatus: func(follow.Status) {
			select {
			case <-replaced:
				stop()
			default:
			}
		}})
		ended <- err
	}()
	<-held
	b.Produce(t, topic, followtest.Person("a", 3, ""))
	_, err := follow.Apply(t.Context(), successor.Task(t), follow.Options{})
	close(replaced)
	servertest.Must(t, err)

	switch err := <-ended; {
	case heals && errors.Is(err, context.Canceled):
	case heals, err == nil, errors.Is(err, model.ErrRefused), !strings.Contains(err.Error(), "may have taken over"):
		t.Errorf("the consumer that was cut off ended with %v", err)
	}
	g.Expect(t, "Person[a 3]")
}
