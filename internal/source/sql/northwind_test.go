package sql_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/follow/followtest"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
	"github.com/idemgraph/idemgraph/internal/source/sourcetest"
	"github.com/idemgraph/idemgraph/internal/source/sql"
)

// northwind has the types of each table's columns, and its mapping.
var northwind = []struct{ table, types, mapping string }{
	{"customers", "text text text text text text text text text text text",
		`vertices: [{tag: Customer, key: customerID, props: {companyName: string, region: string, postalCode: string}}]`},
	{"products", "int text int int text numeric(8,2) int int int boolean",
		`vertices: [{tag: Product, key: productID, props: {productName: string, unitPrice: double, unitsInStock: int16, discontinued: bool}}]`},
	{"orders", "int text int timestamp timestamptz date int float8 text text text text text text",
		`vertices: [{tag: Order, key: orderID, props: {orderDate: datetime, requiredDate: datetime, shippedDate: date, freight: double, shipName: string},
      links: [{type: PLACED_BY, to: {tag: Customer, key: customerID}}]}]`},
	{"order_details", "int int numeric smallint real",
		`edges: [{type: CONTAINS, from: {tag: Order, key: orderID}, to: {tag: Product, key: productID}, props: {quantity: int, discount: float}}]`},
}

func TestNorthwindFromPostgresEqualsCSV(t *testing.T) {
	data := sourcetest.SharedData(t, "northwind")
	url, exec := sql.StartPostgres(t)
	exec("SET TimeZone = 'UTC'")
	fromCSV, fromSQL := "name: northwind\nsources:\n", "name: northwind\nsources:\n"
	for _, part := range northwind {
		path := filepath.Join(data, "csv", part.table+".csv")
		text, err := os.ReadFile(path)
		servertest.Must(t, err)
		reader := csv.NewReader(strings.NewReader(string(text)))
		reader.FieldsPerRecord = -1
		rows, err := reader.ReadAll()
		servertest.Must(t, err)

		var columns, values []string
		for i, kind := range strings.Fields(part.types) {
			columns = append(columns, fmt.Sprintf("%q %s", rows[0][i], kind))
		}
		for _, row := range rows[1:] {
			// The files leave some commas unquoted, which makes rejects of those rows.
			if len(row) == len(columns) {
				values = append(values, strings.ReplaceAll("($$"+strings.Join(row, "$$, $$")+"$$)", "$$NULL$$", "NULL"))
			}
		}
		exec(fmt.Sprintf("CREATE TABLE %s (%s); INSERT INTO %[1]s VALUES %[3]s", part.table, strings.Join(columns, ", "), strings.Join(values, ", ")))
		fromCSV += fmt.Sprintf("  - {path: %q, nulls: ['NULL'], accept_rejects: 5000, %s}\n", path, part.mapping)
		fromSQL += fmt.Sprintf("  - {url: %q, query: SELECT * FROM %s, accept_rejects: 5000, %s}\n", url, part.table, part.mapping)
	}

	want, got := followtest.NewGraph(t, fromCSV, nil), followtest.NewGraph(t, fromSQL, nil)
	if created := want.Apply(t).Created; created < 2000 {
		t.Fatalf("the files gave only %d elements", created)
	}
	got.Apply(t)
	got.Expect(t, want.Rows(t)...)
}
