package nebula

import (
	"context"
	"crypto/tls"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
)

const (
	anyHost = ""
	// hostRest is how long a host that failed is tried only as a last resort.
	hostRest = 30 * time.Second
)

// pool lends sessions, one caller to each, and makes them as they are needed.
type pool struct {
	config Config
	tls    *tls.Config
	// turn admits one log-in at a time: a session's id is the microsecond of its
	// log-in, so two at once can get the same.
	turn chan struct{}
	// refused is kept, because trying a wrong password again can lock the account.
	// It and next are guarded by turn.
	refused error
	next    int

	mu     sync.Mutex
	idle   []*session
	failed map[string]time.Time
	// orphans are sessions that lost their connection before signing out.
	orphans []int64
	zone    *time.Location
}

func newPool(config Config, tlsConfig *tls.Config) *pool {
	return &pool{config: config, tls: tlsConfig, turn: make(chan struct{}, 1), failed: map[string]time.Time{}}
}

// take returns a session on host, or on anyHost, which the caller must release.
func (p *pool) take(ctx context.Context, host string) (*session, error) {
	p.mu.Lock()
	// The oldest goes first, which spreads the work over the hosts.
	i := slices.IndexFunc(p.idle, func(s *session) bool { return host == anyHost || s.host == host })
	if i < 0 {
		p.mu.Unlock()
		return p.login(ctx, host)
	}
	defer p.mu.Unlock()
	s := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	return s, nil
}

// login makes a new session. For anyHost it tries each in turn.
func (p *pool) login(ctx context.Context, host string) (*session, error) {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if p.refused != nil {
		return nil, p.refused
	}
	hosts := []string{host}
	if host == anyHost {
		hosts = p.candidates()
	}
	var failures []error
	for _, host := range hosts {
		s, err := openSession(ctx, host, p.config, p.tls)
		if err == nil {
			err = p.endOrphans(s)
		}
		switch {
		case err == nil:
			p.noteUp(s)
			return s, nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case errors.Is(err, model.ErrRefused):
			p.refused = err
			return nil, err
		}
		p.noteDown(host)
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

// candidates returns the hosts in rotation, with those that are resting last.
func (p *pool) candidates() []string {
	p.next = (p.next + 1) % len(p.config.Hosts)
	var fresh, resting []string
	for _, host := range slices.Concat(p.config.Hosts[p.next:], p.config.Hosts[:p.next]) {
		if p.resting(host) {
			resting = append(resting, host)
		} else {
			fresh = append(fresh, host)
		}
	}
	return append(fresh, resting...)
}

func (p *pool) resting(host string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Since(p.failed[host]) < hostRest
}

func (p *pool) noteUp(s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.failed, s.host)
	p.zone = s.zone
}

func (p *pool) noteDown(host string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failed[host] = time.Now()
}

func (p *pool) serverZone() *time.Location {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.zone
}

// release takes s back. If it is broken, the idle sessions on its host go with
// it: what ended one has most likely ended all, and each would cost a retry.
func (p *pool) release(s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, s)
	if !s.broken {
		return
	}
	p.failed[s.host] = time.Now()
	p.idle = slices.DeleteFunc(p.idle, func(other *session) bool {
		if other.host == s.host {
			other.hangUp()
			p.orphans = append(p.orphans, other.id)
		}
		return other.host == s.host
	})
}

// endOrphans signs the orphans out through s, so that a run with many lost
// connections does not use up the user's sessions. If it fails, s is one of them.
func (p *pool) endOrphans(s *session) error {
	p.mu.Lock()
	ids := p.orphans
	p.orphans = nil
	p.mu.Unlock()
	if len(ids) == 0 {
		return nil
	}
	err := s.signOut(ids...)
	if err == nil {
		return nil
	}
	s.hangUp()
	p.orphan(append(ids, s.id)...)
	return classify(&connectionError{host: s.host, err: err}, false)
}

func (p *pool) orphan(ids ...int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.orphans = append(p.orphans, ids...)
}

// retire signs s out.
func (p *pool) retire(s *session) {
	defer s.hangUp()
	if s.broken || s.signOut(s.id) != nil {
		p.orphan(s.id)
	}
}

// close signs out as far as the server can be reached. What is left expires there.
func (p *pool) close() {
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	var retiring sync.WaitGroup
	for _, s := range idle {
		retiring.Go(func() { p.retire(s) })
	}
	retiring.Wait()
	if len(p.orphans) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), signoutTimeout)
	defer cancel()
	if s, err := p.login(ctx, anyHost); err == nil {
		p.retire(s)
	}
}
