package sql

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/idemgraph/idemgraph/internal/model"
)

const (
	positionVersion = 1
	// transactionWait lets the short transactions of a busy database end, so that
	// the position seldom has to lag.
	transactionWait = time.Second
	transactionPoll = 50 * time.Millisecond
	// longestTransaction is assumed where the database does not list them.
	longestTransaction = time.Hour
)

// position is where an incremental read goes on.
//
// A row may commit long after it took its cursor value, so the highest value seen
// is not yet a safe place. It becomes one when every transaction that was open
// just after it was seen has ended, and a read has started since.
type position struct {
	Version int `json:"version"`
	// Query is a hash of what was read. The position is void for anything else.
	Query uint64 `json:"query,string"`
	// From is the lowest value still to be read, or nil for all. Rows that share
	// it are read again.
	From *cell `json:"from,omitempty"`
	// Below counts the rows under From. More of them means that some were backdated.
	Below int64 `json:"below"`
	// Pending is the value that From is waiting to move to.
	Pending *sighting `json:"pending,omitempty"`
}

// sighting is a highest cursor value and the transactions that were open then.
type sighting struct {
	Value *cell     `json:"value"`
	Open  []string  `json:"open,omitempty"`
	Known bool      `json:"known"`
	Time  time.Time `json:"time"`
}

// settledBy reports whether the transactions of s had all ended by a later sighting.
func (s *sighting) settledBy(later *sighting) bool {
	if !s.Known || !later.Known {
		return later.Time.Sub(s.Time) > longestTransaction
	}
	return !slices.ContainsFunc(s.Open, func(id string) bool { return slices.Contains(later.Open, id) })
}

// after returns the position that a read which starts after now will earn.
func (p position) after(now *sighting) position {
	switch {
	case now.Value == nil:
	case now.Known && len(now.Open) == 0:
		p.From, p.Pending = now.Value, nil
	case p.Pending == nil:
		p.Pending = now
	case p.Pending.settledBy(now):
		p.From, p.Pending = p.Pending.Value, now
	}
	return p
}

// increment is one incremental read.
type increment struct {
	dialect
	db database
	// table is the user's query as a FROM clause, and column the quoted cursor.
	table, column string
}

// readIncrement reads the rows from the stored position on, and returns the next.
func (q *Query) readIncrement(ctx context.Context, db database, stored string, rows *chunker) (string, error) {
	start := position{Version: positionVersion, Query: xxh3.HashString(fmt.Sprintf("%q%q%q", q.name, q.text, q.cursor))}
	var last position
	if json.Unmarshal([]byte(stored), &last) != nil || last.Version != start.Version || last.Query != start.Query {
		last = start
	}

	inc := &increment{dialect: q.dialect, db: db, table: " FROM (" + q.text + "\n) AS q"}
	if err := db.begin(ctx); err != nil {
		return "", err
	}
	if err := inc.findColumn(ctx, q.cursor); err != nil {
		return "", err
	}
	highest, err := inc.highest(ctx, last.From)
	if err == nil && highest == nil && last.From != nil {
		// The values went backwards, as when a table is emptied or restored.
		last = start
		highest, err = inc.highest(ctx, nil)
	}
	if err != nil {
		return "", err
	}
	if err := db.commit(ctx); err != nil {
		return "", err
	}
	now, err := inc.sight(ctx, highest)
	if err != nil {
		return "", err
	}

	next := last.after(now)
	if next.Below, err = inc.read(ctx, last, next.From, rows); err != nil {
		return "", err
	}
	encoded, err := json.Marshal(next)
	return string(encoded), err
}

// read gives the rows from last on, and counts those below next in the same snapshot.
func (inc *increment) read(ctx context.Context, last position, next *cell, rows *chunker) (belowNext int64, err error) {
	if err := inc.db.begin(ctx); err != nil {
		return 0, err
	}
	belowLast, err := inc.countBelow(ctx, last.From)
	if err != nil {
		return 0, err
	}
	if belowNext, err = inc.countBelow(ctx, next); err != nil {
		return 0, err
	}
	if last.From == nil || belowLast > last.Below {
		return belowNext, inc.db.query(ctx, "SELECT *"+inc.table, nil, rows.head, rows.add)
	}
	statement := "SELECT *" + inc.table + " WHERE " + inc.column + " >= " + inc.placeholder + " OR " + inc.column + " IS NULL"
	return belowNext, inc.db.query(ctx, statement, last.From, rows.head, rows.add)
}

func (inc *increment) findColumn(ctx context.Context, cursor string) error {
	var names []string
	err := inc.db.query(ctx, "SELECT *"+inc.table+" LIMIT 0", nil, func(head []string) { names = head }, nil)
	if err != nil {
		return err
	}
	i := slices.Index(names, cursor)
	if i < 0 {
		i = slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, cursor) })
	}
	if i < 0 {
		return model.Refusef("the cursor %q is not a column of the query, which has %s", cursor, strings.Join(names, ", "))
	}
	inc.column = "q." + inc.quoted(names[i])
	return nil
}

// highest returns the highest cursor value that is not under from, or nil.
func (inc *increment) highest(ctx context.Context, from *cell) (*cell, error) {
	condition := " IS NOT NULL"
	if from != nil {
		condition = " >= " + inc.placeholder
	}
	return inc.value(ctx, "SELECT "+inc.column+inc.table+" WHERE "+inc.column+condition+" ORDER BY 1 DESC LIMIT 1", from)
}

func (inc *increment) countBelow(ctx context.Context, limit *cell) (int64, error) {
	if limit == nil {
		return 0, nil
	}
	count, err := inc.value(ctx, "SELECT count(*)"+inc.table+" WHERE "+inc.column+" < "+inc.placeholder, limit)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(string(count.Text), 10, 64)
}

// value returns the one cell of a result, or nil if it has no row.
func (inc *increment) value(ctx context.Context, statement string, argument *cell) (*cell, error) {
	var value *cell
	err := inc.db.query(ctx, statement, argument, func([]string) {}, func(row []cell) error {
		value = &cell{Kind: row[0].Kind, Text: bytes.Clone(row[0].Text)}
		return nil
	})
	return value, err
}

// sight lists the open transactions, less those that end within a short wait.
func (inc *increment) sight(ctx context.Context, highest *cell) (*sighting, error) {
	s := &sighting{Value: highest, Time: time.Now()}
	var err error
	s.Open, s.Known, err = inc.db.transactions(ctx)
	for err == nil && s.Known && len(s.Open) > 0 && time.Since(s.Time) < transactionWait {
		time.Sleep(transactionPoll)
		var still []string
		still, s.Known, err = inc.db.transactions(ctx)
		s.Open = slices.DeleteFunc(s.Open, func(id string) bool { return !slices.Contains(still, id) })
	}
	return s, err
}

// firstColumn returns the first cell of each row of a result.
func firstColumn(ctx context.Context, db database, statement string) ([]string, error) {
	var values []string
	err := db.query(ctx, statement, nil, func([]string) {}, func(row []cell) error {
		values = append(values, string(row[0].Text))
		return nil
	})
	return values, err
}
