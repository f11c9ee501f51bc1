package wire

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"
)

// ErrUnsent marks a call that never reached the server.
var ErrUnsent = errors.New("cannot connect")

const (
	headerMagic  = 0x0FFF
	compactID    = 0x82
	bigEndianV2  = 2
	messageCall  = 1 << 5
	messageReply = 2 << 5
	maxFrame     = 1<<30 - 1
	// frameStart is the length, magic, flags, sequence number and header size.
	frameStart = 14
	// maxIdle is well below the time after which a server or a proxy hangs up.
	maxIdle = 20 * time.Second
)

// Client makes calls, one at a time on each connection, and keeps the
// connections that went well. It is safe for concurrent use.
type Client struct {
	Dial func(ctx context.Context, addr string) (net.Conn, error)
	// Timeout bounds each call.
	Timeout time.Duration

	mu   sync.Mutex
	idle map[string][]idleConn
}

type idleConn struct {
	net.Conn
	since time.Time
}

// Call sends a method's only argument, a struct, and returns a reader at the
// start of the struct that came back. The reply is kept in *buffer.
func (c *Client) Call(ctx context.Context, addr, method string, request []byte, buffer *[]byte) (Reader, error) {
	conn, err := c.take(ctx, addr)
	if err != nil {
		return Reader{}, fmt.Errorf("%w: %w", ErrUnsent, err)
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = conn.SetDeadline(time.Now().Add(c.Timeout))
	if err == nil {
		err = send(conn, method, request)
	}
	var reply Reader
	if err == nil {
		reply, err = receive(conn, buffer)
	}
	if stop() && err == nil {
		c.keep(addr, conn)
		return reply, nil
	}
	// The server's other connections are likely to be dead as well.
	_ = conn.Close()
	c.drop(addr)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return Reader{}, fmt.Errorf("%s: %w", method, err)
}

func send(conn net.Conn, method string, request []byte) error {
	head := make(Buffer, frameStart, 64)
	// The header names the compact protocol and no transforms, and is one word long.
	head = append(head, 2, 0, 0, 0, compactID, messageCall|bigEndianV2, 0)
	head = head.Binary([]byte(method)).Field(1, Struct)
	tail := Buffer{}.End()
	binary.BigEndian.PutUint32(head, uint32(len(head)-4+len(request)+len(tail)))
	binary.BigEndian.PutUint16(head[4:], headerMagic)
	binary.BigEndian.PutUint16(head[12:], 1)
	_, err := (&net.Buffers{head, request, tail}).WriteTo(conn)
	return err
}

func receive(conn net.Conn, buffer *[]byte) (Reader, error) {
	var start [frameStart]byte
	if _, err := io.ReadFull(conn, start[:]); err != nil {
		return Reader{}, err
	}
	size := int64(binary.BigEndian.Uint32(start[:])) + 4 - frameStart
	header := 4 * int64(binary.BigEndian.Uint16(start[12:]))
	if binary.BigEndian.Uint16(start[4:]) != headerMagic || size < header || size > maxFrame {
		return Reader{}, ErrMalformed
	}
	*buffer = slices.Grow((*buffer)[:0], int(size))[:size]
	if _, err := io.ReadFull(conn, *buffer); err != nil {
		return Reader{}, err
	}

	r := NewReader((*buffer)[header:])
	protocol, kind := r.Byte(), r.Byte()
	r.uvarint()
	r.Binary()
	switch {
	case protocol != compactID:
	case kind == messageReply|bigEndianV2:
		if r.Find(0) {
			return r, nil
		}
	case r.Find(1):
		return Reader{}, fmt.Errorf("server exception: %s", r.Binary())
	}
	return Reader{}, ErrMalformed
}

func (c *Client) take(ctx context.Context, addr string) (net.Conn, error) {
	c.mu.Lock()
	var conn idleConn
	if last := len(c.idle[addr]) - 1; last >= 0 {
		conn, c.idle[addr] = c.idle[addr][last], c.idle[addr][:last]
	}
	c.mu.Unlock()
	if conn.Conn != nil {
		if time.Since(conn.since) < maxIdle {
			return conn.Conn, nil
		}
		_ = conn.Close()
		c.drop(addr)
	}
	return c.Dial(ctx, addr)
}

func (c *Client) keep(addr string, conn net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.idle == nil {
		c.idle = map[string][]idleConn{}
	}
	c.idle[addr] = append(c.idle[addr], idleConn{conn, time.Now()})
}

func (c *Client) drop(addr string) {
	c.mu.Lock()
	conns := c.idle[addr]
	delete(c.idle, addr)
	c.mu.Unlock()
	closeAll(conns)
}

// Close closes the connections that no call is using.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conns := range c.idle {
		closeAll(conns)
	}
	c.idle = nil
}

func closeAll(conns []idleConn) {
	for _, conn := range conns {
		_ = conn.Close() // Nothing is in flight, so nothing can be lost.
	}
}
