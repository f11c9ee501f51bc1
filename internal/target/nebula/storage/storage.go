// Package storage is the target driver that reads and writes NebulaGraph's rows
// straight at storaged. Neither storaged nor metad knows of users, so the driver
// logs in at graphd first, and does only what graphd would allow.
package storage

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage/wire"
)

const dialTimeout = 5 * time.Second

// Target is one graph space. The schema, counts and scripts go through graphd.
type Target struct {
	*nebula.Target
	client *wire.Client

	// draining is shared by calls of Hold, which also need mu to set spool.
	draining sync.RWMutex
	pool     *extsort.Pool
	spool    *Spool

	mu sync.Mutex
	// space is nil until it is needed, and again when it may be out of date.
	space    *Space
	mayWrite bool
}

var (
	_ target.Target   = (*Target)(nil)
	_ target.Stager   = (*Target)(nil)
	_ target.Counter  = (*Target)(nil)
	_ target.Scripter = (*Target)(nil)
)

// Open logs in at graphd. The space need not exist. The context bounds only the
// log-in.
func Open(ctx context.Context, config nebula.Config) (*Target, error) {
	tlsConfig, err := config.TLS.Load()
	if err != nil {
		return nil, err
	}
	graphd, err := nebula.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	return &Target{Target: graphd, client: &wire.Client{Dial: dialer(tlsConfig), Timeout: graphd.Config().Timeout}}, nil
}

func dialer(config *tls.Config) func(context.Context, string) (net.Conn, error) {
	plain := &net.Dialer{Timeout: dialTimeout}
	dial := plain.DialContext
	if config != nil {
		dial = (&tls.Dialer{NetDialer: plain, Config: config}).DialContext
	}
	return func(ctx context.Context, addr string) (net.Conn, error) { return dial(ctx, "tcp", addr) }
}

// Close drops what was staged and not flushed. No call may be running.
func (t *Target) Close() error {
	t.client.Close()
	return t.Target.Close()
}

// Describe implements target.Target.
func (t *Target) Describe(ctx context.Context) (*model.Schema, error) {
	defer t.forget()
	return t.Target.Describe(ctx)
}

// Prepare implements target.Target.
func (t *Target) Prepare(ctx context.Context, space model.Space, labels []*model.Label) error {
	defer t.forget()
	return t.Target.Prepare(ctx, space, labels)
}

// Script implements target.Scripter.
func (t *Target) Script(ctx context.Context, use func(run func(statement string) error) error) error {
	defer t.forget()
	return t.Target.Script(ctx, use)
}

// Traits implements target.Target.
func (t *Target) Traits(space model.Space) target.Traits {
	traits := t.Target.Traits(space)
	traits.BatchRows, traits.BatchBytes = 8192, 2<<20
	traits.QuickScan, traits.Sorts, traits.FlushRows = true, true, 8<<20
	return traits
}

func (t *Target) forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.space, t.mayWrite = nil, false
}

// Reload returns the space as metad has it now.
func (t *Target) Reload(ctx context.Context) (*Space, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.load(ctx)
}

func (t *Target) load(ctx context.Context) (*Space, error) {
	// Query works in the space, and so fails unless the role may read it.
	hosts, err := t.Query(ctx, "SHOW HOSTS META")
	if err != nil {
		return nil, err
	}
	// Only the leader answers.
	failures := []error{errors.New("no metad answers")}
	for _, host := range hosts {
		m := metad{client: t.client, addr: address(string(host[0].Text), int(host[1].Int))}
		c, err := m.catalog(ctx, t.Config().Space)
		if err == nil {
			t.space, err = c.build()
			return t.space, err
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

// table returns the table that a label stands for.
func (t *Target) table(ctx context.Context, label *model.Label) (*Table, error) {
	if err := nebula.CheckColumns(label); err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.space == nil || !t.space.Table(label.Name).extends(label) {
		if _, err := t.load(ctx); err != nil {
			return nil, err
		}
	}
	table := t.space.Table(label.Name)
	if !table.extends(label) {
		return nil, fmt.Errorf("%s has been dropped, or has lost columns, since the run began", label.Name)
	}
	return table, nil
}

// WritableTable returns the table that a label stands for, if the role may write.
func (t *Target) WritableTable(ctx context.Context, label *model.Label) (*Table, error) {
	if err := t.checkRole(ctx); err != nil {
		return nil, err
	}
	return t.table(ctx, label)
}

func (t *Target) checkRole(ctx context.Context) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.mayWrite {
		err = t.CheckMayWrite(ctx)
		t.mayWrite = err == nil
	}
	return err
}
