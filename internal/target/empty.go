package target

import (
	"context"
	"errors"

	"github.com/idemgraph/idemgraph/internal/model"
)

var errNotEmpty = errors.New("the label has a row")

// EmptyByScan is Empty for a target whose Scan comes to its first row cheaply.
func EmptyByScan(ctx context.Context, t Target, label *model.Label) (bool, error) {
	err := t.Scan(ctx, label, func(model.Key, model.Row) error { return errNotEmpty })
	if errors.Is(err, errNotEmpty) {
		return false, nil
	}
	return err == nil, err
}
