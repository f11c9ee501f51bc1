package engine

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/idemgraph/idemgraph/internal/account"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/reconcile"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/source"
)

// input is how the reading of one source went.
type input struct {
	source.Summary
	// err is why the read did not reach the end.
	err error
	// files counts those that have records, and keyless the rejects whose key is
	// not known.
	files            int
	records, keyless atomic.Int64
}

// numbered is a chunk on its way to a worker.
type numbered struct {
	*source.Chunk
	source int
	number uint32
}

// read maps every source's records into merge. A source that breaks off does not
// stop the others, whose revocations must still go through.
func (r *run) read(ctx context.Context, merge *reconcile.Run) error {
	r.inputs = make([]input, len(r.Sources))
	collectors := merge.Collectors()
	mappers := make([]*mapping.Mapper, len(collectors))
	filesWithRecords := make([][]map[string]bool, len(collectors))
	chunks := make(chan numbered, 2*len(collectors))

	group, groupCtx := errgroup.WithContext(ctx)
	for i, collector := range collectors {
		mappers[i], filesWithRecords[i] = r.program.NewMapper(), make([]map[string]bool, len(r.Sources))
		group.Go(func() error {
			for chunk := range chunks {
				records, err := r.mapChunk(chunk, mappers[i], collector)
				if err != nil {
					return err
				}
				if files := &filesWithRecords[i][chunk.source]; records > 0 && *files == nil {
					*files = map[string]bool{chunk.File: true}
				} else if records > 0 {
					(*files)[chunk.File] = true
				}
			}
			return nil
		})
	}
	group.Go(func() error {
		defer close(chunks)
		return r.feed(groupCtx, ctx, chunks)
	})
	if err := group.Wait(); err != nil {
		return err
	}

	for i := range r.inputs {
		files := map[string]bool{}
		for _, mine := range filesWithRecords {
			for file := range mine[i] {
				files[file] = true
			}
		}
		r.inputs[i].files = len(files)
	}
	r.unseen = r.program.Unseen(mappers)
	if !slices.ContainsFunc(r.program.Rules, func(rule *mapping.Rule) bool { return rule.Access || rule.Mirror != mapping.NoMirror }) {
		return r.sourceError()
	}
	return nil
}

// feed reads the sources in order.
func (r *run) feed(ctx, runCtx context.Context, chunks chan<- numbered) error {
	var done, total int64
	for _, s := range r.Sources {
		if sizer, ok := s.(source.Sizer); ok && r.OnProgress != nil {
			total += sizer.Size(ctx)
		}
	}
	for i, s := range r.Sources {
		if narrower, ok := s.(source.Narrower); ok {
			narrower.Narrow(r.program.Fields(i))
		}
		var ours error
		r.inputs[i].Summary, r.inputs[i].err = s.Read(ctx, r.ledger.Cursors[r.cursorKey(i)], func(chunk *source.Chunk) error {
			var number uint32
			if number, ours = r.book.AddChunk(i, chunk); ours != nil {
				return ours
			}
			done += int64(len(chunk.Text))
			r.progress(report.Reading, done, total)
			r.prepareEarly(runCtx, done)
			select {
			case chunks <- numbered{chunk, i, number}:
				return nil
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		})
		if ours != nil {
			return ours
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

func (r *run) mapChunk(chunk numbered, mapper *mapping.Mapper, collector reconcile.Collector) (records int64, err error) {
	if err := mapper.Bind(chunk.source, chunk.Chunk); err != nil {
		return 0, err
	}
	var count report.Records
	var keyless int64
	err = chunk.Decode(func(record *source.Record) error {
		facts, err := mapper.Map(record)
		if err != nil {
			return err
		}
		filtered := true
		for i := range facts {
			filtered = filtered && facts[i].Status == mapping.Filtered
			if facts[i].Status >= mapping.Malformed {
				keyless++
			}
		}
		if count.Read++; filtered {
			count.Filtered++
		}
		collector.Add(account.Position{Chunk: chunk.number, Start: uint32(record.Start), Size: uint32(record.End - record.Start), Line: record.Line}, facts)
		return nil
	})
	r.book.Count(chunk.source, count)
	r.inputs[chunk.source].records.Add(count.Read)
	r.inputs[chunk.source].keyless.Add(keyless)
	return count.Read, err
}

// sourceError returns why the first source that broke off did.
func (r *run) sourceError() error {
	for i := range r.inputs {
		if err := r.inputs[i].err; err != nil {
			return err
		}
	}
	return nil
}

// cursorKey ties a source's cursor to the job as it is, since a changed job
// needs the earlier rows again.
func (r *run) cursorKey(source int) string { return fmt.Sprintf("%s/%d", r.program.Digest, source) }
