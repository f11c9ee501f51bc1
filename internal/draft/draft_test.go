package draft_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/idemgraph/idemgraph/internal/draft"
	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/files"
	"github.com/idemgraph/idemgraph/internal/source/sourcetest"
	"github.com/idemgraph/idemgraph/internal/target/sqlite"
)

func open(_ context.Context, options source.Options) (source.Source, error) {
	return files.New(options, files.Local{})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// drafted returns the job for some paths, once it has loaded with no rejects.
func drafted(t *testing.T, paths ...string) *job.Job {
	t.Helper()
	// So little memory sends the hashes of a long file to disk.
	request := draft.Request{Open: open, MemoryBytes: 4 << 20}
	for _, path := range paths {
		request.Inputs = append(request.Inputs, source.Options{Path: path})
	}
	text, _, err := draft.Job(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	j := must(job.Parse(text, "job.yaml"))
	task := &engine.Task{Job: j, Target: sqlite.Open(filepath.Join(t.TempDir(), "graph.db")), Options: engine.Options{StateDir: t.TempDir()}}
	for i := range j.Sources {
		task.Sources = append(task.Sources, must(open(t.Context(), must(j.Sources[i].Resolved()))))
	}
	if r, err := engine.Apply(t.Context(), task); err != nil || r.Rejected > 0 {
		t.Errorf("%s\nloads with %v, %v", text, err, r.Examples)
	}
	if err := task.Target.Close(); err != nil {
		t.Error(err)
	}
	return j
}

// draftedFrom takes each file's name and then its text.
func draftedFrom(t *testing.T, namesAndTexts ...string) *job.Job {
	t.Helper()
	t.Chdir(t.TempDir())
	var paths []string
	for file := range slices.Chunk(namesAndTexts, 2) {
		if err := os.WriteFile(file[0], []byte(file[1]), 0o600); err != nil {
			t.Fatal(err)
		}
		paths = append(paths, file[0])
	}
	return drafted(t, paths...)
}

// outline spells a job's keys and connections, one mapping to a line.
func outline(j *job.Job) (lines []string) {
	key := func(k job.Key) string {
		var fields []string
		for _, part := range k {
			fields = append(fields, part.Field)
		}
		return "(" + strings.Join(fields, ",") + ")"
	}
	add := func(parts ...string) {
		lines = append(lines, strings.Join(strings.Fields(strings.Join(parts, " ")), " "))
	}
	end := func(e job.End) string { return e.Tag[0] + key(e.Key) + e.By }
	var owned func(tag string, links []job.Link, children []job.Child)
	owned = func(tag string, links []job.Link, children []job.Child) {
		for _, l := range links {
			add(tag, l.Type, l.Each, end(l.To), string(l.Dangling))
		}
		for _, c := range children {
			add(tag, c.Type, c.Each, c.Tag+key(c.Key))
			owned(c.Tag, c.Links, c.Children)
		}
	}
	for _, src := range j.Sources {
		for _, v := range src.Vertices {
			add(v.Tag+key(v.Key), strings.Join(v.Latest, ""))
			owned(v.Tag, v.Links, v.Children)
		}
		for _, e := range src.Edges {
			add(end(e.From), e.Type+key(e.Key), end(e.To), string(e.Dangling))
		}
	}
	return lines
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func TestKeysAndLinks(t *testing.T) {
	const people = "id,name\n1,Ann\n2,Bo\n3,Cy\n"
	for name, c := range map[string]struct{ files, want []string }{
		"named like the key": {
			[]string{"a.csv", "sku,name\n007,x\n008,y\n", "b.csv", "id,sku\n1,007\n2,008\n"},
			[]string{"A(sku)", "B(id)", "B HAS_A A(sku)"}},
		"named after the table, with a gap and a stranger": {
			[]string{"people.csv", people, "pets.csv", "id,person_id,legs\n1,2,2\n2,\"\",3\n3,9,2\n"},
			[]string{"Person(id)", "Pet(id)", "Pet HAS_PERSON Person(person_id) stub"}},
		"a plain id that repeats": {
			[]string{"people.csv", people, "visits.csv", "id,day\n1,2024-01-01\n1,2024-01-02\n2,2024-01-01\n"},
			[]string{"Person(id)", "Visit(id,day)", "Visit HAS_PERSON Person(id)"}},
		"one key in two tables": {
			[]string{"towns.csv", "code,name\nELY,Ely\nAYR,Ayr\n", "areas.csv", "code,acres\nAYR,7\n"},
			[]string{"Town(code)", "Area(code)", "Area HAS_TOWN Town(code)"}},
		"a link to its own table": {
			[]string{"staff.csv", "id,manager_id,user_count\n1,NULL,1\n2,1,2\n"},
			[]string{"Staff(id)", "Staff HAS_MANAGER Staff(manager_id)"}},
		"edges by place": {
			[]string{"people.csv", people, "knows.csv", "a,b\n1,2\n2,3\n"},
			[]string{"Person(id)", "Person(a) KNOWS() Person(b)"}},
		"parallel edges, one with no end": {
			[]string{"people.csv", people, "calls.csv", "src,dst,secs,day\n1,2,5,2024-01-01\n1,2,7,2024-01-02\n1,,7,2024-01-02\n"},
			[]string{"Person(id)", "Person(src) CALLS(day) Person(dst)"}},
		"edges with ids": {
			[]string{"people.csv", people, "pays.csv", "id,from_id,to_id\n8,1,2\n9,2,3\n"},
			[]string{"Person(id)", "Person(from_id) PAYS(id) Person(to_id)"}},
		"a bare list of edges": {
			[]string{"web.txt", "1\t2\n1\t3\n2\t3\n"},
			[]string{"Node(column1) WEB() Node(column2) stub"}},
		"a key of two columns": {
			[]string{"lines.csv", "order_id,product_id,price\n1,1,1.5\n1,2,2.5\n2,1,3.5\n"},
			[]string{"Line(order_id,product_id)"}},
		"a row number is no key": {
			[]string{"towns.csv", ",town\n0,Ely\n1,Ayr\n"},
			[]string{"Town(town)"}},
		"equal records": {
			[]string{"people.csv", people + "1,Ann\n"},
			[]string{"Person(id)"}},
		"versions": {
			[]string{"items.csv", "id,v,updated_at\n1,a,2020-01-01\n1,b,2020-01-02\n"},
			[]string{"Item(id) updated_at"}},
		"no key at all": {
			[]string{"notes.csv", "a,b,c\nx,,p\nx,y,p\n"},
			[]string{"Note($item)"}},
		"parts of one export": {
			[]string{"people-1.csv", people, "people-2.csv", "id,name\n4,Di\n"},
			[]string{"Person(id)"}},
		"lists": {
			[]string{"people.csv", people, "posts.jsonl",
				`{"id":1,"author":{"id":2},"person_ids":[1,3],"tags":["a"],"replies":[{"id":7,"person":3}],"odd":"x"}` + "\n" + `{"id":2,"odd":[1]}`},
			[]string{"Person(id)", "Post(id)", "Post HAS_AUTHOR Person(author.id)", "Post HAS_PERSON person_ids Person($item)",
				"Post HAS_TAG tags Tag()", "Post HAS_REPLY replies Reply(id)", "Reply REPLY_HAS_PERSON Person(person)"}},
		"a document of nodes and links": {
			[]string{"g.json", `{"nodes":[{"id":"a"},{"id":"b"}],"links":[{"source":"a","target":"b"}]}`},
			[]string{"Node(id)", "Node(source) LINKS() Node(target)"}},
		"records by name": {
			[]string{"users.json", `{"u1":{"name":"a"},"u2":{"name":"a"}}`},
			[]string{"User($key)"}},
		"a link by two columns": {
			[]string{"orders.csv", "store,no\nA,1\nA,2\nB,1\n", "lines.csv", "id,order_no,store\n1,1,A\n2,1,B\n3,1,B\n4,2,A\n5,2,B\n6,,A\n"},
			[]string{"Order(store,no)", "Line(id)", "Line HAS_ORDER Order(store,order_no) stub"}},
		"ids that a data frame wrote with a point": {
			[]string{"staff.csv", "id,boss_id\n1,\n2,1.0\n3,2.0\n"},
			[]string{"Staff(id)", "Staff HAS_BOSS Staff(boss_id)"}},
		"links by an address": {
			[]string{"users.csv", "id,email\n1,a@x\n2,b@x\n", "bugs.csv", "id,reporter,cc\n7,a@x,a@x\n8,a@x,c@x\n", "knows.csv", "src,dst\na@x,b@x\n"},
			[]string{"User(id)", "Bug(id)", "Bug HAS_REPORTER User(reporter)email", "User(src)email KNOWS() User(dst)email"}},
		"numbers of a table that is not there": {
			[]string{"films_export.csv", people, "ratings.csv", "userId,filmId\n1,2\n2,2\n1,3\n"},
			[]string{"Film(id)", "Rating(userId,filmId)", "Rating HAS_FILM Film(filmId)"}},
		"compound words": {
			[]string{"kunden.csv", "Name;Kundennummer\nA;1\nB;2\n", "post.csv", "id;Kundennummer\n7;1\n"},
			[]string{"Kunden(Kundennummer)", "Post(id)", "Post HAS_KUNDEN Kunden(Kundennummer)"}},
		"a row of totals": {
			[]string{"people.csv", people, "sums.csv", "person_id,n\n1,5\n2,5\nTotal,10\n"},
			[]string{"Person(id)", "Sum(person_id)", "Sum HAS_PERSON Person(person_id)"}},
		"no records": {
			[]string{"people.csv", "name,id\n"},
			[]string{"Person(id)"}},
	} {
		t.Run(name, func(t *testing.T) { equal(t, outline(draftedFrom(t, c.files...)), c.want) })
	}
}

func TestTypesDamageNoValue(t *testing.T) {
	for values, want := range map[string]string{
		"1|-20|NULL": "int", "1|NA": "int NA", "NA|DE": "string", "1|007": "string", "1|+1": "string", "1|12E3": "string",
		"1|2.50|1.5e3": "double", "0.10000000000000001": "double", "0.12345678901234567891": "string", "1|92233720368547758071": "string",
		"1,5|2": "double ,", "1,234|2": "string", "1.234|2": "string", "Y|n": "bool", "F|F": "string", "true": "bool", "0|1": "int",
		"2024-02-29|1990/2/3": "date", "20240229": "int", "2024-02-29|2024-02-30": "string", "2024-02-29|2024-02-29 10:00": "datetime",
		"2024-02-29T10:00:00.123456789Z": "string", "03/04/2020": "string", "03/04/2020|25/12/2020": "date %d/%m/%Y",
		"03/04/2020 10:00|12/25/2020 11:30": "datetime %m/%d/%Y %H:%M", "12:30": "string", "12:30:00": "time",
		"15.01.24": "string", "2024年1月5日": "date %Y年%m月%d日", "1.234,56|-3,50": "double ,", "1,234.56|7": "double .",
		"10.100.200.250": "string", "1,234,567": "string", "1,5|1.234": "string", "1,234.5|1.234,5": "string", "1.0|2.0": "double",
	} {
		t.Run(values, func(t *testing.T) {
			text := "id;v\n"
			for i, v := range strings.Split(values, "|") {
				text += fmt.Sprintf("k%d;%s\n", i, v)
			}
			p := draftedFrom(t, "t.csv", text).Sources[0].Vertices[0].Props[1]
			equal(t, strings.TrimSpace(p.Type+" "+p.Format+p.Decimal+strings.Join(p.Nulls, "")), want)
		})
	}
}

func TestFindsMissingHeaders(t *testing.T) {
	for text, headerless := range map[string]bool{
		"1,Ann\n2,Bo\n": true, "ann,\\N\nbo,x\n": true, "ann,bo\nbo,cy\n": true, "Aruba,AW\nPeru,PE\n": true, "u-1,Ann\nu-22,Bo\n": true,
		"who,town\nann,Ely\n": false, "land,2019,2020\nPeru,2019,7\n": false, "IATA,ICAO\nLHR,EGLL\n": false, "x1,x2\n1,2\n": false,
	} {
		t.Run(text, func(t *testing.T) { equal(t, draftedFrom(t, "t.csv", text).Sources[0].Header.Names != nil, headerless) })
	}
}

func TestLastRowCounts(t *testing.T) {
	var people, pets strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&people, "%d,p%d,%d\n", i, i, i%90)
		fmt.Fprintf(&pets, "%d,p%d\n", i, i)
	}
	j := draftedFrom(t, "people.csv", "id,code,age\n"+people.String()+"7,last,007\n", "pets.csv", "id,person\n"+pets.String()+"-1,gone\n")
	equal(t, outline(j), []string{"Person(code)", "Pet(id)", "Pet HAS_PERSON Person(person) stub"})
	equal(t, j.Sources[0].Vertices[0].Props[2].Type, "string")
}

// TestAnyDraftLoads throws together the names and values that steer a draft.
func TestAnyDraftLoads(t *testing.T) {
	names := strings.Fields("id code email name src dst from to parent_id person_id item_id person items updated_at index zip a.b 0 value")
	pools := [][]string{
		{`1`, `2`, `3`, `4`}, {`1`, `2`, `null`, `"NA"`}, {`"a"`, `"b"`, `"c"`, `" a"`, `"a:b"`}, {`"007"`, `7`, `""`, `" "`, `"NULL"`}, {`1.5`, `2`, `"-"`}, {`1.0`, `2.0`, `2.0`, `3.0`, `null`, `1`},
		{`"2024-01-01"`, `"2024-01-02 10:00"`}, {`"03/04/2020"`, `"25/12/2020"`}, {`true`, `false`},
		{`[1,2]`, `[]`, `[2,null,2]`}, {`{"id":1}`, `{"id":2,"x":[{"id":1},{}]}`, `{}`}, {`[[1],[2,"a"]]`, `[{"id":3}]`, `"a"`},
	}
	const scalarPools = 9
	for seed := range uint64(100) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			var namesAndTexts []string
			for _, file := range []string{"people.csv", "items.jsonl", "uses.csv"}[random.IntN(3):] {
				isCSV := strings.HasSuffix(file, ".csv")
				rows := make([][]string, 2+random.IntN(6))
				for _, n := range random.Perm(len(names))[:2+random.IntN(4)] {
					pool := pools[max(random.IntN(len(pools)+4)-4, 0)]
					if isCSV {
						pool = pools[max(random.IntN(scalarPools+4)-4, 0)]
					}
					for i := range rows {
						cell := pool[random.IntN(len(pool))]
						if !isCSV {
							cell = strconv.Quote(names[n]) + ":" + cell
						} else if i == 0 {
							cell = names[n]
						}
						rows[i] = append(rows[i], cell)
					}
				}
				var text strings.Builder
				for _, row := range rows {
					fmt.Fprintf(&text, map[bool]string{true: "%s\n", false: "{%s}\n"}[isCSV], strings.Join(row, ","))
				}
				namesAndTexts = append(namesAndTexts, file, text.String())
			}
			t.Log(namesAndTexts)
			draftedFrom(t, namesAndTexts...)
		})
	}
}

func TestEverySheetWithATable(t *testing.T) {
	book := excelize.NewFile()
	for _, sheet := range []string{"Staff", "Empty", "Projects"} {
		must(book.NewSheet(sheet))
	}
	t.Chdir(t.TempDir())
	if err := errors.Join(book.SetCellValue("Sheet1", "A1", "Read me"),
		book.SetSheetCol("Staff", "A1", &[]string{"id", "ann", "bo"}),
		book.SetSheetRow("Projects", "A1", &[]string{"id", "owner"}), book.SetSheetRow("Projects", "A2", &[]any{1, "bo"}),
		book.SaveAs("plan.xlsx")); err != nil {
		t.Fatal(err)
	}
	j := drafted(t, "plan.xlsx")
	equal(t, append(outline(j), j.Name), []string{"Staff(id)", "Project(id)", "Project HAS_OWNER Staff(owner)", "plan"})
}

func TestMarginsAreNoProps(t *testing.T) {
	props := draftedFrom(t, "t.txt", "| id |\n|----|\n| 1  |\n").Sources[0].Vertices[0].Props
	equal(t, []string{props[0].Name, props[len(props)-1].Type}, []string{"id", "int"})
}

func TestNamesStayText(t *testing.T) {
	j := draftedFrom(t, "${a} [1].csv", "id,a: b,#x,${HOME},no,a.b,,_vid,A,a,\"l\nf\",$item,<<,'\u2028x\nk,1,2,3,4,5,6,7,8,9,10,11,12,13\n")
	var got []string
	for _, p := range j.Sources[0].Vertices[0].Props {
		got = append(got, p.Name+"="+p.Field)
	}
	equal(t, got, []string{"id=", "a_ b=a: b", "#x=", "${HOME}=", "no=", "a_b=a.b", "value=6", "_vid_2=_vid", "A=", "a_2=a", "l_f=l\nf", "$item=11", "<<=", "'\u2028x="})
}

func TestPrintsNoSecret(t *testing.T) {
	text, r, err := draft.Job(t.Context(), draft.Request{
		Target: "nebula://root:secret1@db/space",
		Inputs: []source.Options{{Path: "https://ann:secret2@example.org/people.csv?v=2&token=secret3"}},
		Open: func(context.Context, source.Options) (source.Source, error) {
			return files.New(source.Options{Path: "-"}, files.Local{Stdin: strings.NewReader("id\n1\n")})
		},
	})
	if all := fmt.Sprintf("%s %v", text, r); err != nil || strings.Contains(all, "secret") {
		t.Fatal(all, err)
	}
	j := must(job.Parse(text, "job.yaml"))
	equal(t, j.Target, "nebula://root:${IDEMGRAPH_PASSWORD}@db/space")
	equal(t, j.Sources[0].Path, "https://ann:${SOURCE_PASSWORD}@example.org/people.csv?v=2&token=${SOURCE_TOKEN}")
}

func TestNorthwind(t *testing.T) {
	equal(t, outline(drafted(t, filepath.Join(sourcetest.SharedData(t, "northwind"), "csv", "*.csv"))), []string{
		"Category(categoryID)",
		"Customer(customerID)",
		"Employee(employeeID) EMPLOYEE_TERRITORIES() Territory(territoryID)",
		"Employee(employeeID)", "Employee REPORTS_TO Employee(reportsTo)",
		"Order(orderID) ORDER_DETAILS() Product(productID)",
		"Order(orderID)", "Order HAS_CUSTOMER Customer(customerID)", "Order HAS_EMPLOYEE Employee(employeeID)", "Order SHIP_VIA Shipper(shipVia)",
		"Product(productID)", "Product HAS_SUPPLIER Supplier(supplierID)", "Product HAS_CATEGORY Category(categoryID)",
		"Region(regionID)",
		"Shipper(shipperID)",
		"Supplier(supplierID)",
		"Territory(territoryID)", "Territory HAS_REGION Region(regionID)",
	})
}
