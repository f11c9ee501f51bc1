package sql

import (
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/idemgraph/idemgraph/internal/source"
)

// arrayParser reads PostgreSQL's arrays. The zero value is ready.
type arrayParser struct{ types *pgtype.Map }

func (a *arrayParser) parse(raw []byte, fill func(*source.Node, []byte) error) (source.Node, error) {
	if a.types == nil {
		a.types = pgtype.NewMap()
	}
	var array pgtype.Array[pgtype.Text]
	if err := a.types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, raw, &array); err != nil {
		return source.Node{}, err
	}
	nodes := make([]source.Node, len(array.Elements))
	for i, value := range array.Elements {
		if value.Valid {
			if err := fill(&nodes[i], []byte(value.String)); err != nil {
				return source.Node{}, err
			}
		}
	}
	for dimension := len(array.Dims) - 1; dimension > 0; dimension-- {
		var lists []source.Node
		for items := range slices.Chunk(nodes, int(array.Dims[dimension].Length)) {
			lists = append(lists, source.Node{Kind: source.List, Items: items})
		}
		nodes = lists
	}
	return source.Node{Kind: source.List, Items: nodes}, nil
}
