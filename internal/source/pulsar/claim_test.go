package pulsar

import (
	"bytes"
	"io"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph/internal/follow/followtest"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
	"github.com/idemgraph/idemgraph/internal/source/stream"
)

// testCutOff has the broker give up a silent process, or see its connection close.
func testCutOff(t *testing.T, b followtest.Broker, topic string, closes bool) {
	address, err := url.Parse(b.URL)
	servertest.Must(t, err)
	// flow is locked while nothing gets through.
	var flow sync.RWMutex
	// The relay puts its own address in the broker's answers, since the client goes where they say.
	relay := servertest.NewRelayWith(t, address.Port(), func(r *servertest.Relay, to io.Writer, from io.Reader) {
		for buffer := make([]byte, 1<<16); ; {
			size, err := from.Read(buffer)
			flow.RLock()
			_, failure := to.Write(bytes.ReplaceAll(buffer[:size], []byte(address.Host), []byte(r.Host)))
			flow.RUnlock()
			if err != nil || failure != nil {
				return
			}
		}
	})
	outage := followtest.Outage{Far: b, Begin: flow.Lock, End: flow.Unlock}
	outage.Far.URL = "pulsar://" + relay.Host + "/"
	if closes {
		outage.Begin, outage.End = relay.Cut, func() {}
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
