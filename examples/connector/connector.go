package main

import (
	"iter"
	"time"

	"github.com/idemgraph/idemgraph"
)

// Desk is what the help desk's API gives.
type Desk struct {
	Staff     []Account
	Teams     []Team
	Customers []Customer
	Cases     []Case
}

// Account is one of the desk's staff. Grants lead to Account and Team vertices,
// whose key is their name.
type Account struct {
	Name  string `graph:"name,key"`
	Email string `graph:"email"`
}

// Team is a group of accounts.
type Team struct {
	Name        string   `graph:"name,key"`
	Description string   `graph:"description"`
	Members     []string `graph:"members,link=HAS_MEMBER,to=Account"`
}

// Customer is a company that opens cases.
type Customer struct {
	ID      int    `graph:"id,key"`
	Company string `graph:"company"`
}

// Case owns its links, messages and grants: they become exactly what it says.
type Case struct {
	Reference string    `graph:"reference,key"`
	Subject   string    `graph:"subject"`
	Status    string    `graph:"status"`
	Updated   time.Time `graph:"updated,version"`
	Purged    bool      `graph:"purged,delete"`

	Customer int       `graph:"customer,link=OPENED_BY,to=Customer,omitzero"`
	Labels   []string  `graph:"labels,link=TAGGED,to=Label,dangling=stub"`
	Messages []Message `graph:"messages,child=HAS_MESSAGE,to=Message"`

	Viewers []string `graph:"viewers,users"`
	Teams   []string `graph:"teams,teams"`
	Public  bool     `graph:"public,public"`
}

// Message has no id at the desk. Its author and time stand in for one, so that
// editing or reordering messages moves none of them.
type Message struct {
	Author string    `graph:"author,key"`
	Sent   time.Time `graph:"sent,key"`
	Body   string    `graph:"body"`
}

// connect describes the graph of a help desk. Staff, teams and customers are few,
// and are read whole. Cases are read from where the last run ended.
func connect(desk Desk) idemgraph.Job {
	var cursor string
	whole := &idemgraph.SourceOptions{Mirror: true}
	return idemgraph.Job{Name: "helpdesk", Sources: []idemgraph.Source{
		idemgraph.Vertices("Account", idemgraph.Slice(desk.Staff), whole),
		idemgraph.Vertices("Team", idemgraph.Slice(desk.Teams), whole),
		idemgraph.Vertices("Customer", idemgraph.Slice(desk.Customers), whole),
		idemgraph.Vertices("Case", changedCases(desk, &cursor), &idemgraph.SourceOptions{Cursor: &cursor}),
	}}
}

// changedCases yields the cases updated at or after the cursor, and moves it to the
// newest. Those at the cursor come again, since another may share their time.
func changedCases(desk Desk, cursor *string) iter.Seq2[Case, error] {
	return func(yield func(Case, error) bool) {
		var since time.Time
		if *cursor != "" {
			if err := since.UnmarshalText([]byte(*cursor)); err != nil {
				yield(Case{}, err)
				return
			}
		}
		newest := since
		for _, c := range desk.Cases {
			if c.Updated.Before(since) {
				continue
			}
			if !yield(c, nil) {
				return
			}
			if c.Updated.After(newest) {
				newest = c.Updated
			}
		}
		*cursor = newest.Format(time.RFC3339Nano)
	}
}
