package follow_test

import (
	"context"
	"errors"
	"hash/crc32"
	"maps"
	"sync"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph/internal/follow/followtest"
	"github.com/idemgraph/idemgraph/internal/source/remote"
	"github.com/idemgraph/idemgraph/internal/source/stream"
)

const partitions = 3

var errCut = errors.New("the connection was cut")

// memory holds topics, so that a test can choose where batches end and what fails.
// Each group has one member.
type memory struct {
	// take says how many of a partition's messages a poll gives.
	take func() int
	// fail says whether a poll or a commit fails.
	fail func() bool
	// age is that of the next messages.
	age time.Duration
	// shared says that the group has other members.
	shared bool

	mu        sync.Mutex
	logs      map[string]*[partitions][]stream.Message
	committed map[string]map[int32]stream.Position
}

func newMemory() *memory {
	return &memory{
		take: func() int { return 1 }, fail: func() bool { return false },
		logs: map[string]*[partitions][]stream.Message{}, committed: map[string]map[int32]stream.Position{},
	}
}

func (m *memory) log(topic string) *[partitions][]stream.Message {
	if m.logs[topic] == nil {
		m.logs[topic] = new([partitions][]stream.Message)
	}
	return m.logs[topic]
}

func (m *memory) produce(topic string, messages ...followtest.Message) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, message := range messages {
		partition := crc32.ChecksumIEEE([]byte(message.Key)) % partitions
		log := &m.log(topic)[partition]
		next := stream.Message{Partition: int32(partition), Key: []byte(message.Key), Time: time.Now().Add(-m.age)}
		next.At.Offset, next.Next.Offset = int64(len(*log)), int64(len(*log))+1
		if message.Value != "" {
			next.Value = []byte(message.Value)
		}
		*log = append(*log, next)
	}
}

func (m *memory) graph(t *testing.T, sources string) *followtest.Graph {
	return followtest.NewGraph(t, "name: test\nvid: key\nsources:\n"+sources, func(address remote.Address) (stream.Broker, error) {
		return &member{memory: m, topic: address.Path}, nil
	})
}

type member struct {
	*memory
	topic, group string
	next         [partitions]int64
}

func (c *member) Join(_ context.Context, membership stream.Membership) (stream.Consumer, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	joined := &member{memory: c.memory, topic: c.topic, group: membership.Group}
	for partition, position := range c.committed[membership.Group] {
		joined.next[partition] = position.Offset
	}
	return joined, nil
}

func (c *member) Poll(ctx context.Context, _ time.Duration) (stream.Delivery, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fail() {
		return stream.Delivery{}, errCut
	}
	d := stream.Delivery{Drained: true, Shared: c.shared}
	for partition, log := range c.log(c.topic) {
		end := min(int(c.next[partition])+c.take(), len(log))
		for _, m := range log[c.next[partition]:end] {
			d.Add(m)
		}
		c.next[partition], d.Drained = int64(end), d.Drained && end == len(log)
	}
	return d, ctx.Err()
}

func (c *member) Commit(_ context.Context, positions map[int32]stream.Position) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fail() {
		return errCut
	}
	if c.committed[c.group] == nil {
		c.committed[c.group] = map[int32]stream.Position{}
	}
	maps.Copy(c.committed[c.group], positions)
	return nil
}

func (c *member) Close() {}
