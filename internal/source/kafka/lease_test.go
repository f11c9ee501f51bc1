package kafka

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/idemgraph/idemgraph/internal/follow/followtest"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source/remote"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
	"github.com/idemgraph/idemgraph/internal/source/stream"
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

func testCutOff(t *testing.T, b followtest.Broker, topic string, heals bool) {
	var way network
	outage := followtest.Outage{Far: b, Begin: func() { way.down.Store(true) }, End: func() { way.down.Store(!heals) }, Forever: heals}
	outage.Far.New = way.newBroker
	switch err := b.CutOff(t, topic, outage); {
	case heals:
		servertest.Must(t, err)
	case err == nil, errors.Is(err, model.ErrRefused), !strings.Contains(err.Error(), "may have taken over"):
		t.Errorf("the consumer that was cut off ended with %v", err)
	}
}
