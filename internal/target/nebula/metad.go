package nebula

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/vesoft-inc/fbthrift/thrift/lib/go/thrift"
	ngtypes "github.com/vesoft-inc/nebula-go/v3/nebula"
	"github.com/vesoft-inc/nebula-go/v3/nebula/meta"

	"github.com/idemgraph/idemgraph/internal/model"
)

// metadTimeout is short, since many networks hide metad from clients.
const metadTimeout = 2 * time.Second

var errNoRoute = errors.New("cannot connect")

// metaLeader returns the address of the metad that the graphd at host reports
// to, and how long ago it last did, in whole seconds.
func (t *Target) metaLeader(ctx context.Context, host string) (addr string, age time.Duration, err error) {
	r, rows := collect("SHOW META LEADER")
	if err := t.run(ctx, host, r); err != nil {
		return "", 0, err
	}
	if len(*rows) != 1 || len((*rows)[0]) != 2 {
		return "", 0, errors.New("the answer to SHOW META LEADER is not as NebulaGraph 3.8 gives it")
	}
	row := (*rows)[0]
	return string(row[0].Text), time.Duration(row[1].Int) * time.Second, nil
}

// liveIDs asks the metad at addr for the ids of the labels, which graphd has just
// listed. Tags and edge types are numbered together.
func (t *Target) liveIDs(ctx context.Context, addr string, space *Space, labels []*model.Label) ([]int32, error) {
	ctx, cancel := context.WithTimeout(ctx, metadTimeout)
	defer cancel()
	conn, transport, err := connect(ctx, addr, t.pool.tls, metadTimeout)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNoRoute, err)
	}
	defer func() { _ = conn.Close() }() // Nothing was written.
	metad := meta.NewMetaServiceClientFactory(transport, thrift.NewHeaderProtocolFactory())
	tags, err := metad.ListTags(&meta.ListTagsReq{SpaceID: int32(space.ID)})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNoRoute, err)
	}
	edges, err := metad.ListEdges(&meta.ListEdgesReq{SpaceID: int32(space.ID)})
	if err != nil {
		return nil, err
	}
	for _, code := range []ngtypes.ErrorCode{tags.Code, edges.Code} {
		if code != ngtypes.ErrorCode_SUCCEEDED {
			return nil, errors.New(code.String())
		}
	}
	ids := map[string]int32{}
	for _, tag := range tags.Tags {
		ids[string(tag.TagName)] = tag.TagID
	}
	for _, edge := range edges.Edges {
		ids[string(edge.EdgeName)] = edge.EdgeType
	}
	// Through a tunnel, the address may lead to the metad of another cluster.
	if slices.ContainsFunc(labels, func(label *model.Label) bool { return ids[label.Name] == 0 }) {
		return nil, errors.New("it has other labels than graphd")
	}
	return slices.Collect(maps.Values(ids)), nil
}
