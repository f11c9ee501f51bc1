package idemgraph_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph"
)

type audited struct {
	Updated time.Time `graph:"updated,version"`
}

type order struct {
	Region string `graph:"region,key"`
	Number uint16 `graph:"number,key"`
	audited
	Day     time.Time       `graph:"day,type=date"`
	Seen    time.Time       `graph:"seen,type=timestamp,truncate"`
	Wait    time.Duration   `graph:"wait"`
	Share   float32         `graph:"share"`
	Total   *float64        `graph:"total"`
	Paid    bool            `graph:"paid"`
	Origin  netip.Addr      `graph:"origin,omitzero"`
	Extra   map[string]int  `graph:"extra,type=json"`
	Raw     json.RawMessage `graph:"raw,type=json"`
	Note    string          `graph:""`
	Secret  string
	Void    bool     `graph:"void,delete"`
	Buyer   int      `graph:"buyer,link=BOUGHT_BY,to=Buyer,dangling=stub,omitzero"`
	Topics  []string `graph:"topics,link=ABOUT,to=Topic,dangling=stub"`
	Lines   []line   `graph:"lines,link=CONTAINS,dangling=allow"`
	Parcels []parcel `graph:"parcels,child=SHIPS_IN,to=Parcel"`
	Gift    *scan    `graph:"gift,child=HAS_GIFT,to=Gift"`
	Owner   string   `graph:"owner,users"`
	Teams   []string `graph:"teams,teams"`
	Open    bool     `graph:"open,public"`
}

type line struct {
	SKU      string `graph:"sku,to=Product"`
	Position int    `graph:"position,rank,nostore"`
	Count    int8   `graph:"count"`
}

type parcel struct {
	Code  string  `graph:"code,key"`
	Scans []*scan `graph:"scans,child=SCANNED,to=Scan"`
}

type scan struct {
	Place string `graph:"place"`
}

type referral struct {
	Buyer    int     `graph:"buyer,from=Buyer"`
	Region   string  `graph:"region,to=Order"`
	Number   int     `graph:"number,to=Order"`
	Campaign string  `graph:"campaign,key"`
	Bonus    float64 `graph:"bonus"`
}

const shopJob = `
name: shop
sources:
  - path: orders.jsonl
    vertices:
      - tag: Order
        key: [region, number]
        latest: updated
        delete: void
        props: {region: string, number: int32, updated: datetime, day: date, seen: timestamp, wait: duration, share: float,
          total: double, paid: bool, origin: string, extra: json, raw: json, Note: string}
        links:
          - {type: BOUGHT_BY, to: {tag: Buyer, key: buyer}, dangling: stub}
          - {type: ABOUT, each: topics, to: {tag: Topic, key: $item}, dangling: stub}
          - {type: CONTAINS, each: lines, to: {tag: Product, key: sku}, rank: position, props: {count: int8}, dangling: allow}
        children:
          - each: parcels
            tag: Parcel
            type: SHIPS_IN
            key: code
            props: {code: string}
            children: [{each: scans, tag: Scan, type: SCANNED, props: {place: string}}]
          - {each: gift, tag: Gift, type: HAS_GIFT, props: {place: string}}
        access: {users: owner, teams: teams, public: open}
  - path: referrals.csv
    edges:
      - {type: REFERRED, from: {tag: Buyer, key: buyer}, to: {tag: Order, key: [region, number]}, key: campaign, dangling: stub, props: {campaign: string, bonus: double}}
`

const shopOrders = `{"region":"eu:west","number":7,"updated":"2026-03-02T09:20:00.5Z","day":"2026-03-02","seen":1772443200,"wait":"PT1H30M0.000002S","share":0.1,"total":1e21,"paid":true,` +
	`"origin":"192.0.2.1","extra":{"a":1,"b":2},"raw":[true],"Note":"\"é\"\n","buyer":42,"topics":["x"," y "],"lines":[{"sku":"S1","position":2,"count":-3}],` +
	`"parcels":[{"code":"P","scans":[null,null,{"place":"Oslo"}]},{"code":"P"}],"gift":[{"place":"box"}],"owner":"ann","teams":["ops"],"open":true}
{"region":"us","number":0,"updated":"2026-01-01","wait":"0s","share":0,"paid":false,"Note":""}
{"region":"us","number":1,"updated":"2026-01-01","void":true}
`

func shop() idemgraph.Job {
	berlin, newYear := time.FixedZone("CET", 3600), audited{time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
	orders := of(
		order{
			Region: "eu:west", Number: 7, audited: audited{time.Date(2026, 3, 2, 10, 20, 0, 5e8, berlin)},
			Day: time.Date(2026, 3, 2, 0, 0, 0, 0, berlin), Seen: time.Unix(1772443200, 999), Wait: 90*time.Minute + 2*time.Microsecond,
			Share: 0.1, Total: new(1e21), Paid: true, Origin: netip.MustParseAddr("192.0.2.1"),
			Extra: map[string]int{"b": 2, "a": 1}, Raw: json.RawMessage("[true]"), Note: "\"é\"\n", Secret: "unread",
			Buyer: 42, Topics: []string{"x", " y "}, Lines: []line{{"S1", 2, -3}},
			Parcels: []parcel{{"P", []*scan{nil, nil, {"Oslo"}}}, {Code: "P"}}, Gift: &scan{"box"},
			Owner: "ann", Teams: []string{"ops"}, Open: true,
		},
		order{Region: "us", audited: newYear},
		order{Region: "us", Number: 1, audited: newYear, Void: true},
	)
	return idemgraph.Job{Name: "shop", Target: "library.db", Sources: []idemgraph.Source{
		idemgraph.Vertices("Order", orders, nil),
		idemgraph.Edges("REFERRED", of(referral{42, "us", 0, "spring", math.Inf(1)}), &idemgraph.SourceOptions{Dangling: idemgraph.DanglingStub}),
	}}
}

func writeShop(t *testing.T) {
	write(t, "shop.yaml", shopJob)
	write(t, "orders.jsonl", shopOrders)
	write(t, "referrals.csv", "buyer,region,number,campaign,bonus\n42,us,0,spring,Inf\n")
}

func TestLibraryAndJobFileGiveOneGraph(t *testing.T) {
	inScratch(t)
	writeShop(t)
	command(t, "apply", "shop.yaml", "--state", "other")
	job := shop()
	apply(t, job)
	want := command(t, "dump", "shop.yaml")
	if got := command(t, "dump", "shop.yaml", "--target", job.Target); got != want {
		t.Errorf("the library's graph:\n%s\nthe job file's:\n%s", got, want)
	}

	// The recipes are the same too, so that one can take over from the other.
	job.Target = "shop.db"
	if report := apply(t, job); report.Changes() != 0 {
		t.Errorf("the library changed the job file's graph: %+v", report.Elements)
	}
}

func TestComputedIDsAreTheStoredOnes(t *testing.T) {
	for _, vid := range []idemgraph.VID{"", idemgraph.VIDHash128, idemgraph.VIDKey} {
		inScratch(t)
		write(t, "shop.yaml", fmt.Sprintf("%svid: %s", shopJob, cmp.Or(vid, idemgraph.VIDHash)))
		job := shop()
		job.VID = vid
		apply(t, job)
		graph := command(t, "dump", "shop.yaml", "--target", job.Target)
		parcel := idemgraph.ContentKey(idemgraph.Key("eu:west", " 7"), "P")
		for _, want := range []string{
			fmt.Sprintf(`"Order","vid":%q`, vid.ID("Order", "eu:west", "7")),
			fmt.Sprintf(`"Parcel","vid":%q`, vid.ID("Parcel", idemgraph.ChildKey(parcel, 1))),
			fmt.Sprintf(`"Scan","vid":%q`, vid.ID("Scan", idemgraph.ChildKey(parcel, 2))),
			fmt.Sprintf(`"src":%q,"dst":%q,"rank":%d`, vid.ID("Buyer", "42"), vid.ID("Order", "us", "0"), idemgraph.Rank("spring")),
		} {
			if !strings.Contains(graph, want) {
				t.Errorf("no %s in\n%s", want, graph)
			}
		}
	}
	if got, want := fmt.Sprintf("%016x", uint64(idemgraph.IntID("Buyer", "42"))), idemgraph.ID("Buyer", "42"); got != want {
		t.Errorf("IntID has the bits %s, not %s", got, want)
	}
}

func vertices[T any]() idemgraph.Source { return idemgraph.Vertices("T", of[T](), nil) }

type tree struct {
	ID       int    `graph:",key"`
	Branches []tree `graph:",child=HAS,to=T"`
}

func TestMistakesInTypes(t *testing.T) {
	for _, c := range []struct {
		source         idemgraph.Source
		field, problem string
	}{
		{vertices[string](), "", "must be a struct"},
		{vertices[scan](), "", "no field is the key"},
		{vertices[tree](), "", "contains itself"},
		{vertices[referral](), "Buyer", "the option from does not apply"},
		{idemgraph.Edges("E", of[line](), nil), "", "edge's from end"},
		{vertices[struct{ *audited }](), "audited", "embedded pointer"},
		{vertices[struct {
			a int `graph:",key"`
		}](), "a", "must be exported"},
		{vertices[struct {
			A int `graph:"link=L"`
		}](), "A", "the name comes first"},
		{vertices[struct {
			A, B int `graph:"id,key"`
		}](), "B", `"id" is taken by A`},
		{vertices[struct {
			A []int `graph:""`
		}](), "A", "not a single value"},
		{vertices[struct {
			A int `graph:",type=dubble"`
		}](), "A", `did you mean "double"`},
		{vertices[struct {
			A int `graph:",link"`
		}](), "A", "needs a value"},
		{vertices[struct {
			A int `graph:",link=L"`
		}](), "A", "add to=TAG"},
		{vertices[struct {
			A int `graph:",to=T"`
		}](), "A", "add link=TYPE"},
		{vertices[struct {
			A int `graph:",link=L,to=T,dangling=drop"`
		}](), "A", "one of reject, stub"},
		{vertices[struct {
			A []int `graph:",child=L,to=T"`
		}](), "A", "must be structs"},
		{vertices[struct {
			A []audited `graph:",child=L,to=T"`
		}](), "Updated", "version does not apply to a prop of a child"},
		{vertices[struct {
			A string `graph:",public"`
		}](), "A", "needs a bool"},
		{vertices[struct {
			A bool `graph:",teams"`
		}](), "A", "a slice of names"},
		{vertices[struct {
			A, B []string `graph:",users"`
		}](), "B", "users already"},
	} {
		_, err := idemgraph.Job{Name: "j", Sources: []idemgraph.Source{c.source}}.Plan(t.Context(), nil)
		if mistake, ok := errors.AsType[*idemgraph.TypeError](err); !ok || mistake.Field != c.field || !strings.Contains(mistake.Problem, c.problem) {
			t.Errorf("got %v, want %s: %s", err, c.field, c.problem)
		}
	}
}
