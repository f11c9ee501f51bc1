package storage

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/vesoft-inc/fbthrift/thrift/lib/go/thrift"
	common "github.com/vesoft-inc/nebula-go/v3/nebula"
	"github.com/vesoft-inc/nebula-go/v3/nebula/meta"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage/wire"
)

// metad asks one metad, and stops asking after the first failure.
type metad struct {
	client *wire.Client
	addr   string
	err    error
}

type metaReply interface {
	thrift.IResponse
	GetCode() common.ErrorCode
}

func (m *metad) call(ctx context.Context, method string, request thrift.IRequest, reply metaReply) {
	if m.err != nil {
		return
	}
	if err := m.exchange(ctx, method, request, reply); err != nil {
		m.err = unreachable(target.Transient, "metad", m.addr, err)
	} else if code := reply.GetCode(); code != common.ErrorCode_SUCCEEDED {
		m.err = &target.Error{Class: classOf(code), Err: fmt.Errorf("metad %s: %s: %v", m.addr, method, code)}
	}
}

func (m *metad) exchange(ctx context.Context, method string, request thrift.IRequest, reply metaReply) error {
	message := thrift.NewMemoryBuffer()
	protocol := thrift.NewCompactProtocol(message)
	if err := request.Write(protocol); err != nil {
		return err
	}
	r, err := m.client.Call(ctx, m.addr, method, message.Bytes(), new([]byte))
	if err != nil {
		return err
	}
	message.Buffer = bytes.NewBuffer(r.Rest())
	return reply.Read(protocol)
}

// catalog is metad's answers about one space.
type catalog struct {
	space       meta.GetSpaceResp
	parts       meta.ListPartsResp
	tags        meta.ListTagsResp
	edges       meta.ListEdgesResp
	tagIndexes  meta.ListTagIndexesResp
	edgeIndexes meta.ListEdgeIndexesResp
	fullText    meta.ListFTIndexesResp
}

func (m *metad) catalog(ctx context.Context, name string) (*catalog, error) {
	c := new(catalog)
	if m.call(ctx, "getSpace", &meta.GetSpaceReq{SpaceName: []byte(name)}, &c.space); m.err != nil {
		return nil, m.err
	}
	id := c.space.Item.SpaceID
	m.call(ctx, "listParts", &meta.ListPartsReq{SpaceID: id}, &c.parts)
	m.call(ctx, "listTags", &meta.ListTagsReq{SpaceID: id}, &c.tags)
	m.call(ctx, "listEdges", &meta.ListEdgesReq{SpaceID: id}, &c.edges)
	m.call(ctx, "listTagIndexes", &meta.ListTagIndexesReq{SpaceID: id}, &c.tagIndexes)
	m.call(ctx, "listEdgeIndexes", &meta.ListEdgeIndexesReq{SpaceID: id}, &c.edgeIndexes)
	m.call(ctx, "listFTIndexes", &meta.ListFTIndexesReq{}, &c.fullText)
	return c, m.err
}

func (c *catalog) build() (*Space, error) {
	about := c.space.Item.Properties
	s := &Space{ID: c.space.Item.SpaceID, tables: map[string]*Table{}}
	s.Space = model.Space{
		IntIDs:     about.VidType.Type == common.PropertyType_INT64,
		IDBytes:    int(about.VidType.TypeLength),
		Partitions: int(about.PartitionNum),
		Replicas:   int(about.ReplicaFactor),
	}
	if s.IntIDs {
		s.IDBytes = 8
	}
	if err := s.place(c.parts.Parts); err != nil {
		return nil, err
	}
	var versions []*Table
	for _, tag := range c.tags.Tags {
		versions = append(versions, s.newTable(model.Label{Name: string(tag.TagName)}, tag.TagID, tag.Version, tag.Schema))
	}
	for _, edge := range c.edges.Edges {
		versions = append(versions, s.newTable(model.Label{Name: string(edge.EdgeName), Edge: true}, edge.EdgeType, edge.Version, edge.Schema))
	}
	slices.SortFunc(versions, func(a, b *Table) int { return cmp.Compare(a.Version, b.Version) })
	for _, table := range versions {
		if before := s.tables[table.Name]; before != nil {
			table.follow(before)
		}
		s.tables[table.Name] = table
	}
	for _, table := range s.tables {
		for _, index := range slices.Concat(c.tagIndexes.Items, c.edgeIndexes.Items) {
			if table.is(index.SchemaID) {
				table.addIndex(index)
			}
		}
		slices.SortFunc(table.Indexes, func(a, b Index) int { return cmp.Compare(a.ID, b.ID) })
		for _, index := range c.fullText.Indexes {
			table.FullText = table.FullText || index.SpaceID == s.ID && table.is(index.DependSchema)
		}
	}
	return s, nil
}

func (s *Space) place(parts []*meta.PartItem) error {
	s.Peers, s.leaders = make([][]string, s.Partitions+1), make([]string, s.Partitions+1)
	for _, p := range parts {
		if p.PartID < 1 || int(p.PartID) > s.Partitions || len(p.Peers) == 0 {
			continue
		}
		for _, peer := range p.Peers {
			s.Peers[p.PartID] = append(s.Peers[p.PartID], address(peer.Host, int(peer.Port)))
		}
		// Until metad has heard of a leader, any replica can point to it.
		s.leaders[p.PartID] = s.Peers[p.PartID][0]
		if p.Leader != nil {
			s.leaders[p.PartID] = address(p.Leader.Host, int(p.Leader.Port))
		}
	}
	for part := 1; part <= s.Partitions; part++ {
		if s.leaders[part] == "" {
			return &target.Error{Class: target.Transient, Err: fmt.Errorf("metad knows no host for partition %d", part)}
		}
	}
	return nil
}

func address(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

func (s *Space) newTable(label model.Label, id int32, version int64, schema *meta.Schema) *Table {
	t := &Table{Label: label, Space: s, ID: id, Version: version}
	for _, c := range schema.Columns {
		column := model.Column{Name: string(c.Name), Type: typeOf(c.Type), NotNull: !c.Nullable, HasDefault: len(c.DefaultValue) > 0}
		t.Columns = append(t.Columns, column)
		t.defaults = append(t.defaults, parseDefault(c.DefaultValue))
	}
	if ttl := schema.SchemaProp; ttl != nil && ttl.GetTtlDuration() > 0 {
		if column := t.Column(string(ttl.TtlCol)); column >= 0 {
			t.TTL, t.TTLColumn = time.Duration(min(ttl.GetTtlDuration(), maxTimestamp))*time.Second, column
		}
	}
	return t
}

// follow relates a version to the one before it.
func (t *Table) follow(before *Table) {
	if len(t.Columns) != len(before.Columns) || !t.extends(&before.Label) {
		return
	}
	alike := slices.EqualFunc(t.Columns, before.Columns, func(a, b model.Column) bool {
		return a.Type == b.Type && a.NotNull == b.NotNull
	})
	t.Version, t.Retyped = before.Version, before.Retyped || !alike
}

func (t *Table) is(id *common.SchemaID) bool {
	if t.Edge {
		return id.IsSetEdgeType() && id.GetEdgeType() == t.ID
	}
	return id.IsSetTagID() && id.GetTagID() == t.ID
}

func (t *Table) addIndex(item *meta.IndexItem) {
	index := Index{ID: item.IndexID}
	for _, f := range item.Fields {
		index.Fields = append(index.Fields, IndexField{Column: t.Column(string(f.Name)), Size: int(f.Type.TypeLength), Nullable: f.Nullable})
	}
	t.Indexes = append(t.Indexes, index)
}

var kinds = map[common.PropertyType]model.Kind{
	common.PropertyType_STRING:    model.String,
	common.PropertyType_BOOL:      model.Bool,
	common.PropertyType_INT8:      model.Int8,
	common.PropertyType_INT16:     model.Int16,
	common.PropertyType_INT32:     model.Int32,
	common.PropertyType_INT64:     model.Int64,
	common.PropertyType_FLOAT:     model.Float,
	common.PropertyType_DOUBLE:    model.Double,
	common.PropertyType_DATE:      model.Date,
	common.PropertyType_TIME:      model.Time,
	common.PropertyType_DATETIME:  model.DateTime,
	common.PropertyType_TIMESTAMP: model.Timestamp,
	common.PropertyType_DURATION:  model.Duration,
}

func typeOf(def *meta.ColumnTypeDef) model.Type {
	switch def.Type {
	case common.PropertyType_FIXED_STRING:
		return model.Type{Kind: model.FixedString, Size: int(def.TypeLength)}
	case common.PropertyType_GEOGRAPHY:
		// Both list the shapes in this order: any, point, linestring, polygon.
		return model.Type{Kind: model.Geography + model.Kind(def.GetGeoShape())}
	default:
		return model.Type{Kind: kinds[def.Type]}
	}
}
