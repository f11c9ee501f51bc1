package nebula

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/idemgraph/idemgraph/internal/target"
)

// The statements whose work is not over when graphd answers.
var (
	createsIndex  = regexp.MustCompile(`(?i)\bCREATE\s+(TAG|EDGE)\s+INDEX\b`)
	endsInRebuild = regexp.MustCompile(`(?i)(^|;)\s*REBUILD\s+(TAG|EDGE)\s+INDEX\b[^;]*[;\s]*$`)
	drops         = regexp.MustCompile(`(?i)\bDROP\b`)
)

// Script implements target.Scripter. A request that creates an index in the space
// ends once rows that are written get their entries, and one that ends in REBUILD
// once that job has.
func (t *Target) Script(ctx context.Context, use func(run func(statement string) error) error) error {
	// A script may choose any space, so its session is not shared.
	s, err := t.pool.login(ctx, anyHost)
	if err != nil {
		return err
	}
	defer func() { t.pool.retire(s) }()
	begun := false
	return use(func(statement string) error {
		if s.broken && begun {
			return errors.New("the session was lost, and with it the choice of space")
		}
		if s.broken {
			next, err := t.pool.login(ctx, anyHost)
			if err != nil {
				return err
			}
			t.pool.retire(s)
			s = next
		}
		err := t.runToEnd(ctx, s, statement)
		begun = begun || err == nil
		return err
	})
}

// runToEnd runs one request of a script, and waits for the work that it starts.
func (t *Target) runToEnd(ctx context.Context, s *session, statement string) (err error) {
	var before []string
	if createsIndex.MatchString(statement) && !drops.MatchString(statement) {
		if before, err = t.indexNames(ctx); err != nil {
			return err
		}
	}
	r, rows := collect(statement)
	r.writes = true
	if err := s.execute(ctx, r); err != nil {
		return err
	}
	if createsIndex.MatchString(statement) {
		err = t.awaitIndexes(ctx, before)
	}
	if err == nil && endsInRebuild.MatchString(statement) {
		err = awaitJob(ctx, *rows, s.query)
	}
	if err != nil {
		// The statement has run, so it must not be tried again.
		return &target.Error{Class: target.Fatal, Err: err}
	}
	return nil
}

// heartbeatJitter is the most that a daemon adds, at random, to each interval.
const heartbeatJitter = 900 * time.Millisecond

// awaitIndexes returns once every storaged knows the indexes that are not among
// the old ones. None can be asked, but each has a heartbeat between two of graphd's.
func (t *Target) awaitIndexes(ctx context.Context, old []string) error {
	start := time.Now()
	names, err := t.indexNames(ctx)
	if err != nil || !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(old, name) }) {
		return err
	}
	t.config.Logger.Info("waiting two heartbeats for the new index to reach storaged")
	if err := t.awaitHeartbeats(ctx, start); err != nil {
		return err
	}
	if err := t.awaitHeartbeats(ctx, time.Now()); err != nil {
		return err
	}
	return target.Pause(ctx, heartbeatJitter)
}

// indexNames lists all the indexes of the space, if that exists.
func (t *Target) indexNames(ctx context.Context) (names []string, err error) {
	if space, err := t.describeSpace(ctx); space == nil {
		return nil, err
	}
	for _, edge := range []bool{false, true} {
		rows, err := t.awaitQuery(ctx, "SHOW "+keyword(edge)+" INDEXES")
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			names = append(names, string(row[0].Text))
		}
	}
	return names, nil
}
