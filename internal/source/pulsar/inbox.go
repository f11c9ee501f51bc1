package pulsar

import (
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

const (
	inboxMessages = 4096
	// maxHold is far below the time in which the broker wants its pings answered.
	maxHold = 100 * time.Millisecond
)

// inbox takes the client's messages, and holds its connection back while it is full.
//
// A broker sends up to a hundred of a producer's batches for each partition, however
// few messages were asked for. Left to itself the client unpacks them all at once, to
// ten times their size, and the collector then takes more time than the parsing.
type inbox struct {
	messages chan pulsar.ConsumerMessage
	emptied  chan struct{}
	// attended is true from a poll on, until a hold runs out.
	attended atomic.Bool
}

func newInbox() *inbox {
	return &inbox{messages: make(chan pulsar.ConsumerMessage, inboxMessages), emptied: make(chan struct{}, 1)}
}

// BeforeConsume implements pulsar.ConsumerInterceptor. It runs on the connection's goroutine.
func (in *inbox) BeforeConsume(pulsar.ConsumerMessage) {
	if len(in.messages) < inboxMessages || !in.attended.Load() {
		return
	}
	select {
	case <-in.emptied:
	case <-time.After(maxHold):
		in.attended.Store(false)
	}
}

func (*inbox) OnAcknowledge(pulsar.Consumer, pulsar.MessageID)        {}
func (*inbox) OnNegativeAcksSend(pulsar.Consumer, []pulsar.MessageID) {}

// release lets a held connection go on.
func (in *inbox) release() {
	in.attended.Store(true)
	select {
	case in.emptied <- struct{}{}:
	default:
	}
}
