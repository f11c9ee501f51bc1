package nebula

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
)

const (
	// partitionsPerHost keeps a host's cores busy and leaves room to add hosts.
	// More partitions make every batch cost more.
	partitionsPerHost = 10
	// defaultIDBytes holds the longest hashed id.
	defaultIDBytes = 32
)

// Prepare implements target.Target. Several processes may run it at once.
func (t *Target) Prepare(ctx context.Context, space model.Space, labels []*model.Label) error {
	if err := checkNames(labels); err != nil {
		return err
	}
	if err := t.ensureSpace(ctx, space, labels); err != nil {
		return err
	}
	if err := await(ctx, func() error { return t.ensureLabels(ctx, labels) }); err != nil {
		return err
	}
	// Even with nothing missing: somebody else may have created it just now.
	return await(ctx, func() error { return t.checkReady(ctx, labels) })
}

// withDefaults makes the choices that space leaves to the target.
func (t *Target) withDefaults(space model.Space) model.Space {
	if existing := t.space.Load(); existing != nil {
		space.Partitions = cmp.Or(space.Partitions, existing.Partitions)
	}
	hosts, replicas := max(int(t.storageHosts.Load()), 1), 1
	if hosts >= 3 {
		replicas = 3
	}
	space.Partitions = cmp.Or(space.Partitions, partitionsPerHost*hosts)
	space.Replicas = cmp.Or(space.Replicas, replicas)
	return space
}

func (t *Target) ensureSpace(ctx context.Context, space model.Space, labels []*model.Label) error {
	if existing, err := t.describeSpace(ctx); err != nil || existing != nil {
		return err
	}
	if err := t.countStorageHosts(ctx); err != nil {
		return err
	}
	space = t.withDefaults(space)
	vidType := "INT64"
	if !space.IntIDs {
		vidType = fmt.Sprintf("FIXED_STRING(%d)", cmp.Or(space.IDBytes, defaultIDBytes))
	}
	name := QuoteName(t.config.Space)
	create := fmt.Sprintf("CREATE SPACE IF NOT EXISTS %s(partition_num=%d, replica_factor=%d, vid_type=%s)",
		name, space.Partitions, space.Replicas, vidType)
	_, err := t.queryCluster(ctx, create)
	switch {
	case forbidden(err):
		statements := []string{create, "USE " + name}
		for _, label := range labels {
			statements = append(statements, createLabel(label))
		}
		return t.askAdministrator("create a space", append(statements, "GRANT ROLE USER ON "+name+" TO "+QuoteName(t.config.User)))
	case says(err, tooFewHosts) && int(t.storageHosts.Load()) >= space.Replicas:
		return transient("the space %q needs a storage host for each of its %d replicas, but too few are online (see SHOW HOSTS); start them, or lower space.replicas",
			t.config.Space, space.Replicas)
	case says(err, tooFewHosts):
		return model.Refusef("the space %q needs a storage host for each of its %d replicas, but the cluster has %d; add some with ADD HOSTS, or lower space.replicas",
			t.config.Space, space.Replicas, t.storageHosts.Load())
	}
	return err
}

// ensureLabels makes one try at creating the labels and columns that are missing.
func (t *Target) ensureLabels(ctx context.Context, labels []*model.Label) error {
	statements, absent, err := t.missing(ctx, labels)
	if err != nil {
		return err
	}
	if err := t.checkForgotten(ctx, absent); err != nil {
		return err
	}
	for i, statement := range statements {
		_, err := t.Query(ctx, statement)
		switch {
		case forbidden(err):
			return t.askAdministrator("change the schema", slices.Concat([]string{"USE " + QuoteName(t.config.Space)}, statements[i:]))
		case says(err, schemaRace):
			return transient("%s: %w", statement, err)
		case err != nil:
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	if len(absent) > 0 {
		// Another process may have been first, and with fewer columns.
		return t.ensureLabels(ctx, labels)
	}
	return nil
}

// missing returns the statements that would complete the schema, and the labels
// that do not exist at all.
func (t *Target) missing(ctx context.Context, labels []*model.Label) (statements []string, absent []*model.Label, err error) {
	for _, want := range labels {
		have, err := t.describeColumns(ctx, want.Name, want.Edge)
		if says(err, labelUnknown) {
			if err := checkFollowable(want); err != nil {
				return nil, nil, err
			}
			statements, absent = append(statements, createLabel(want)), append(absent, want)
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		added := slices.DeleteFunc(slices.Clone(want.Columns), func(c model.Column) bool { return have.Column(c.Name) >= 0 })
		if len(added) > 0 {
			statements = append(statements, fmt.Sprintf("ALTER %s %s ADD (%s)", keyword(want.Edge), QuoteName(want.Name), defineColumns(added)))
		}
	}
	return statements, absent, nil
}

func createLabel(label *model.Label) string {
	return fmt.Sprintf("CREATE %s IF NOT EXISTS %s(%s)", keyword(label.Edge), QuoteName(label.Name), defineColumns(label.Columns))
}

func defineColumns(columns []model.Column) string {
	definitions := make([]string, len(columns))
	for i, column := range columns {
		if column.Type.Kind == model.JSON {
			column.Type.Kind = model.String
		}
		definitions[i] = QuoteName(column.Name) + " " + column.Type.String() + " NULL"
	}
	return strings.Join(definitions, ", ")
}

func (t *Target) askAdministrator(deed string, statements []string) error {
	return model.Refusef("the user %q may not %s; have an administrator run:\n  %s;", t.config.User, deed, strings.Join(statements, ";\n  "))
}

// CheckMayWrite refuses unless the user's role may write data in the space. It
// changes nothing. Drivers that write past graphd ask it first.
func (t *Target) CheckMayWrite(ctx context.Context) error {
	space, err := t.Space(ctx)
	if err != nil {
		return err
	}
	return await(ctx, func() error {
		_, err := t.Query(ctx, "EXPLAIN DELETE VERTEX "+string(appendID(nil, space.Space, probeID(space.Space, 0))))
		return err
	})
}
