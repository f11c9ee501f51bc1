package main

import (
	"crypto/md5"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// The oracles work out the graph of a public data set from the manual's rules,
// with the standard library and none of idemgraph's code.
var oracles = map[string]func(ts *testscript.TestScript, path string) []element{
	"openflights": openFlights,
	"routes":      routes,
	"ldbc":        ldbc,
	"orders":      orders,
	"chats":       chats,
}

// expect ORACLE PATH FILE writes the rows that the data at PATH should become.
func expect(ts *testscript.TestScript, args []string) {
	var text strings.Builder
	for _, e := range oracles[args[0]](ts, args[1]) {
		text.WriteString(e.String() + "\n")
	}
	writeFile(ts, args[2], text.String())
}

func fnv64(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}

func vid(tag, key string) string { return fmt.Sprintf("%016x", fnv64(tag+":"+key)) }

func rank(key string) int64 { return int64(fnv64(key) & math.MaxInt64) }

func readTable(ts *testscript.TestScript, path string, comma rune) [][]string {
	reader := csv.NewReader(strings.NewReader(ts.ReadFile(path)))
	reader.Comma = comma
	rows, err := reader.ReadAll()
	ts.Check(err)
	return rows
}

// text reads a cell of a file in which no empty cell is quoted.
func text(cell string) any {
	if cell == "" {
		return nil
	}
	return quotedText(cell)
}

// quotedText reads a cell of a file in which every empty cell is quoted.
func quotedText(cell string) any {
	if cell == `\N` {
		return nil
	}
	return cell
}

func number(ts *testscript.TestScript, cell string) any {
	if cell == `\N` {
		return nil
	}
	n, err := strconv.ParseFloat(cell, 64)
	ts.Check(err)
	return n
}

const datetime = "2006-01-02T15:04:05.000000Z"

func openFlights(ts *testscript.TestScript, dir string) (graph []element) {
	airports := map[string]bool{}
	for _, r := range readTable(ts, filepath.Join(dir, "airports.dat"), ',') {
		airports[r[0]] = true
		graph = append(graph, element{Tag: "Airport", Vid: vid("Airport", r[0]), Props: props{
			"name": quotedText(r[1]), "city": quotedText(r[2]), "country": quotedText(r[3]), "iata": quotedText(r[4]), "icao": quotedText(r[5]),
			"latitude": number(ts, r[6]), "longitude": number(ts, r[7]), "altitude": number(ts, r[8]), "offset": number(ts, r[9]),
			"dst": quotedText(r[10]), "zone": quotedText(r[11]), "type": quotedText(r[12]), "source": quotedText(r[13]),
		}})
	}
	for _, r := range readTable(ts, filepath.Join(dir, "airlines.dat"), ',') {
		graph = append(graph, element{Tag: "Airline", Vid: vid("Airline", r[0]), Props: props{
			"name": quotedText(r[1]), "alias": quotedText(r[2]), "iata": quotedText(r[3]), "icao": quotedText(r[4]),
			"callsign": quotedText(r[5]), "country": quotedText(r[6]), "active": r[7] == "Y",
		}})
	}
	for _, r := range readTable(ts, filepath.Join(dir, "routes.dat"), ',') {
		if airports[r[3]] && airports[r[5]] {
			graph = append(graph, route(ts, r, r[3], r[5]))
		}
	}
	return graph
}

func routes(ts *testscript.TestScript, path string) (graph []element) {
	for _, r := range readTable(ts, path, ',') {
		graph = append(graph, route(ts, r, r[2], r[4]))
	}
	return graph
}

func route(ts *testscript.TestScript, r []string, from, to string) element {
	return element{Edge: "ROUTE", Src: vid("Airport", from), Dst: vid("Airport", to), Rank: rank(r[0]), Props: props{
		"airline": r[0], "airline_id": number(ts, r[1]), "from_id": number(ts, r[3]), "to_id": number(ts, r[5]),
		"codeshare": text(r[6]), "stops": number(ts, r[7]), "equipment": text(r[8]),
	}}
}

// ldbc reads TAG_0_0.csv as vertices, and FROM_TYPE_TO_0_0.csv as edges.
func ldbc(ts *testscript.TestScript, dir string) (graph []element) {
	paths, err := filepath.Glob(filepath.Join(dir, "*", "*.csv"))
	ts.Check(err)
	for _, path := range paths {
		names := strings.Split(strings.TrimSuffix(filepath.Base(path), "_0_0.csv"), "_")
		rows := readTable(ts, path, '|')
		for _, r := range rows[1:] {
			e, keys := element{Tag: names[0], Vid: vid(names[0], r[0])}, 1
			if len(names) > 1 {
				e, keys = element{Edge: names[1], Src: e.Vid, Dst: vid(names[2], r[1])}, 2
			}
			e.Props = props{}
			for i, name := range rows[0][keys:] {
				e.Props[name] = ldbcValue(ts, name, r[keys+i])
			}
			graph = append(graph, e)
		}
	}
	return graph
}

func ldbcValue(ts *testscript.TestScript, name, cell string) any {
	layout := map[string]string{"birthday": time.DateOnly, "creationDate": datetime, "joinDate": datetime}[name]
	switch {
	case layout != "":
		ms, err := strconv.ParseInt(cell, 10, 64)
		ts.Check(err)
		return time.UnixMilli(ms).UTC().Format(layout)
	case slices.Contains([]string{"length", "classYear", "workFrom"}, name):
		return number(ts, cell)
	default:
		return text(cell)
	}
}

// A family gives the children of one record their content keys.
type family struct {
	tag, key string
	seen     map[string]int
}

func (f family) child(tag, edge, content string, p props) []element {
	key := fmt.Sprintf("%s#%x", f.key, md5.Sum([]byte(content)))
	if n := f.seen[content]; n > 0 {
		key += fmt.Sprintf("#%d", n)
	}
	f.seen[content]++
	return []element{{Tag: tag, Vid: vid(tag, key), Props: p}, {Edge: edge, Src: vid(f.tag, f.key), Dst: vid(tag, key)}}
}

func orders(ts *testscript.TestScript, path string) (graph []element) {
	var records []struct {
		OrderID     json.Number
		ShippedDate string
		Freight     float64
		ShipAddress struct{ PostalCode any }
		Details     []props
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(path)), &records))
	for _, r := range records {
		order := family{"Order", r.OrderID.String(), map[string]int{}}
		p := props{"freight": r.Freight, "shipped": nil, "postcode": nil}
		if r.ShippedDate != "NULL" {
			p["shipped"] = r.ShippedDate[:len(time.DateOnly)]
		}
		switch code := r.ShipAddress.PostalCode.(type) {
		case float64:
			p["postcode"] = strconv.Itoa(int(code))
		case string:
			if code != "NULL" {
				p["postcode"] = code
			}
		}
		graph = append(graph, element{Tag: order.tag, Vid: vid(order.tag, order.key), Props: p})
		for _, line := range r.Details {
			graph = append(graph, order.child("Line", "HAS_LINE", fmt.Sprint(line["productID"]), line)...)
		}
	}
	return graph
}

// orderlines FILE reverse|drop reverses the lines of every order, or drops the
// first line of the last one.
func editOrderLines(ts *testscript.TestScript, args []string) {
	var records []map[string]any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &records))
	for i, r := range records {
		switch lines := r["details"].([]any); {
		case args[1] == "reverse":
			slices.Reverse(lines)
		case i == len(records)-1:
			r["details"] = lines[1:]
		}
	}
	edited, err := json.Marshal(records)
	ts.Check(err)
	writeFile(ts, args[0], string(edited))
}

func chats(ts *testscript.TestScript, path string) (graph []element) {
	var records []struct {
		ID       json.Number `json:"convo_id"`
		Original [][2]string
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(path)), &records))
	escape := strings.NewReplacer(`\`, `\\`, `:`, `\:`)
	for _, r := range records {
		chat := family{"Chat", r.ID.String(), map[string]int{}}
		graph = append(graph, element{Tag: chat.tag, Vid: vid(chat.tag, chat.key)})
		for _, m := range r.Original {
			content := m[0] + ":" + escape.Replace(strings.TrimSpace(m[1]))
			graph = append(graph, chat.child("Message", "HAS_MESSAGE", content, props{"speaker": m[0], "body": m[1]})...)
		}
	}
	return graph
}
