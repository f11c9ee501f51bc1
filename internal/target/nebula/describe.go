package nebula

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/value"
)

// labelsPerSession is how many labels are worth another log-in to describe.
const labelsPerSession = 8

// Space is a graph space that exists.
type Space struct {
	model.Space
	// ID is new each time that the space is created.
	ID int64
}

// Space returns the space as it was last described.
func (t *Target) Space(ctx context.Context) (*Space, error) {
	if space := t.space.Load(); space != nil {
		return space, nil
	}
	space, err := t.describeSpace(ctx)
	if err == nil && space == nil {
		err = fmt.Errorf("the space %q does not exist", t.config.Space)
	}
	return space, err
}

// describeSpace asks metad, and returns nil if there is no such space.
func (t *Target) describeSpace(ctx context.Context) (*Space, error) {
	rows, err := t.queryCluster(ctx, "DESCRIBE SPACE "+QuoteName(t.config.Space))
	if says(err, spaceUnknown) {
		t.space.Store(nil)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	const id, partitions, replicas, vidType = 0, 2, 3, 6
	if len(rows) != 1 || len(rows[0]) <= vidType {
		return nil, fmt.Errorf("the description of space %q is not as NebulaGraph 3.8 gives it", t.config.Space)
	}
	row := rows[0]
	vid, ok := model.ParseType(string(row[vidType].Text))
	if !ok {
		return nil, model.Refusef("the space %q has ids of the unknown type %s", t.config.Space, row[vidType].Text)
	}
	space := &Space{ID: row[id].Int, Space: model.Space{
		IntIDs: vid.Kind == model.Int64, IDBytes: vid.Size,
		Partitions: int(row[partitions].Int), Replicas: int(row[replicas].Int),
	}}
	t.space.Store(space)
	return space, nil
}

// StorageHosts returns the addresses of the cluster's storaged, by their state.
func (t *Target) StorageHosts(ctx context.Context) (online, offline []string, err error) {
	rows, err := t.queryCluster(ctx, "SHOW HOSTS")
	const host, port, status = 0, 1, 2
	for _, row := range rows {
		addr := net.JoinHostPort(string(row[host].Text), strconv.FormatInt(row[port].Int, 10))
		switch {
		case row[port].Form != model.Integer: // The row of totals.
		case string(row[status].Text) == "ONLINE":
			online = append(online, addr)
		default:
			offline = append(offline, addr)
		}
	}
	return online, offline, err
}

func (t *Target) countStorageHosts(ctx context.Context) error {
	online, offline, err := t.StorageHosts(ctx)
	if err == nil {
		t.storageHosts.Store(int64(len(online) + len(offline)))
	}
	return err
}

// Describe implements target.Target. It waits until graphd has forgotten the
// labels that were dropped.
func (t *Target) Describe(ctx context.Context) (*model.Schema, error) {
	space, err := t.describeSpace(ctx)
	if err != nil {
		return nil, err
	}
	schema := &model.Schema{Zone: t.pool.serverZone()}
	if space == nil {
		return schema, t.countStorageHosts(ctx)
	}
	schema.Exists, schema.Space = true, space.Space
	if schema.Labels, err = t.listLabels(ctx); err != nil {
		return nil, err
	}
	if err := t.awaitCaches(ctx, space, schema.Labels); err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(1+len(schema.Labels)/labelsPerSession, 4))
	for i, named := range schema.Labels {
		group.Go(func() (err error) {
			if schema.Labels[i], err = t.describeColumns(ctx, named.Name, named.Edge); err != nil {
				return err
			}
			return t.describeTTL(ctx, schema.Labels[i])
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return schema, nil
}

// listLabels returns the labels without their columns.
func (t *Target) listLabels(ctx context.Context) ([]*model.Label, error) {
	var labels []*model.Label
	for _, edge := range []bool{false, true} {
		// A space that was created just now takes a heartbeat to reach graphd.
		rows, err := t.awaitQuery(ctx, "SHOW "+keyword(edge)+"S")
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			labels = append(labels, &model.Label{Name: string(row[0].Text), Edge: edge})
		}
	}
	return labels, nil
}

// keyword is what statements about the schema call a label.
func keyword(edge bool) string {
	if edge {
		return "EDGE"
	}
	return "TAG"
}

func (t *Target) describeColumns(ctx context.Context, name string, edge bool) (*model.Label, error) {
	rows, err := t.Query(ctx, "DESCRIBE "+keyword(edge)+" "+QuoteName(name))
	if err != nil {
		return nil, err
	}
	const field, typeName, nullable, defaultValue = 0, 1, 2, 3
	label := &model.Label{Name: name, Edge: edge}
	for _, row := range rows {
		columnType, ok := model.ParseType(string(row[typeName].Text))
		if !ok {
			return nil, model.Refusef("%s.%s has the unknown type %s", name, row[field].Text, row[typeName].Text)
		}
		label.Columns = append(label.Columns, model.Column{
			Name: string(row[field].Text), Type: columnType,
			NotNull: string(row[nullable].Text) == "NO", HasDefault: row[defaultValue].Given(),
			Default: constantDefault(columnType, row[defaultValue]),
		})
	}
	return label, nil
}

// constantDefault encodes a default as rows hold it, unless it may be no constant.
// DESCRIBE gives any other as its text, which calls a function.
func constantDefault(t model.Type, v model.Value) string {
	switch {
	case !v.Given(), v.Form == model.Bytes && (!value.IsText(t.Kind) || bytes.ContainsRune(v.Text, '(')):
		return ""
	case t.Kind == model.Float:
		v = model.FloatValue(float64(float32(v.Float())))
	}
	return string(model.Row{}.Append(v))
}

// ttlClause finds the TTL in SHOW CREATE, which alone reveals it.
var ttlClause = regexp.MustCompile(`\n\) ttl_duration = (\d+), ttl_col = "(.*?)"(?:, comment = |$)`)

func (t *Target) describeTTL(ctx context.Context, label *model.Label) error {
	rows, err := t.Query(ctx, "SHOW CREATE "+keyword(label.Edge)+" "+QuoteName(label.Name))
	if err != nil || len(rows) == 0 {
		return err
	}
	match := ttlClause.FindSubmatch(rows[0][1].Text)
	if match == nil {
		return nil
	}
	// A span too long for a Duration is as good as never.
	seconds, err := strconv.ParseUint(string(match[1]), 10, 33)
	if column := label.Column(string(match[2])); err == nil && column >= 0 {
		label.TTL, label.TTLColumn = time.Duration(seconds)*time.Second, column
	}
	return nil
}
