package engine

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/idemgraph/idemgraph/internal/account"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/reconcile"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/source"
)

// mappedBytes is the memory that a byte of a huge record takes while it is mapped.
const mappedBytes = 20

// input is how the reading of one source went.
type input struct {
	source.Summary
	// keyless counts the rejects whose key is not known.
	records, keyless atomic.Int64

	mu sync.Mutex
	// files holds the names of those that have records.
	files map[string]bool
	// err is why the source was not read to its end, at the chunk failedAt.
	err      error
	failedAt uint32
}

// fail keeps the error that comes first in the source.
func (in *input) fail(chunk uint32, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if err != nil && (in.err == nil || chunk < in.failedAt) {
		in.err, in.failedAt = err, chunk
	}
}

func (in *input) failure() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.err
}

func (in *input) noteFile(name string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.files == nil {
		in.files = map[string]bool{}
	}
	in.files[name] = true
}

// numbered is a chunk on its way to a worker.
type numbered struct {
	*source.Chunk
	source int
	number uint32
}

// read maps every source's records into merge.
func (r *run) read(ctx context.Context, merge *reconcile.Run) error {
	r.inputs = make([]input, len(r.Sources))
	collectors := merge.Collectors()
	mappers := make([]*mapping.Mapper, len(collectors))
	chunks := make(chan numbered, len(collectors))
	var workers sync.WaitGroup
	for i, collector := range collectors {
		mappers[i] = r.program.NewMapper()
		workers.Go(func() {
			for chunk := range chunks {
				r.inputs[chunk.source].fail(chunk.number, r.mapChunk(chunk, mappers[i], collector))
			}
		})
	}
	err := r.feed(ctx, chunks)
	close(chunks)
	workers.Wait()
	r.unseen = r.program.Unseen(mappers)
	if err == nil && !r.outlastsSources() {
		err = r.sourceError()
	}
	return err
}

// outlastsSources reports whether the run goes on when a source breaks off: to
// revoke what the others do, and to count the deletes held back.
func (r *run) outlastsSources() bool {
	return slices.ContainsFunc(r.program.Rules, func(rule *mapping.Rule) bool { return rule.Access || rule.Mirror != mapping.NoMirror })
}

// feed reads the sources in order.
func (r *run) feed(ctx context.Context, chunks chan<- numbered) error {
	var done, total int64
	largest := int64(2 * source.ChunkBytes)
	for _, s := range r.Sources {
		if sizer, ok := s.(source.Sizer); ok && r.OnProgress != nil {
			total += sizer.Size(ctx)
		}
	}
	for i, s := range r.Sources {
		if narrower, ok := s.(source.Narrower); ok {
			narrower.Narrow(r.program.Fields(i))
		}
		in := &r.inputs[i]
		var ours, theirs error
		in.Summary, theirs = s.Read(ctx, r.cursor(i), func(chunk *source.Chunk) error {
			var number uint32
			if number, ours = r.book.AddChunk(i, chunk); ours != nil {
				return ours
			}
			if size := int64(len(chunk.Text)); size > largest {
				// Every worker may have such a chunk in hand.
				r.pool.Lend((size - largest) * mappedBytes * int64(cap(chunks)))
				largest = size
			}
			done += int64(len(chunk.Text))
			r.progress(report.Reading, done, total)
			r.prepareEarly(ctx, done)
			chunks <- numbered{chunk, i, number}
			return cmp.Or(context.Cause(ctx), in.failure())
		})
		if err := cmp.Or(ours, context.Cause(ctx)); err != nil {
			return err
		}
		if in.fail(math.MaxUint32, theirs); in.failure() != nil && !r.outlastsSources() {
			break
		}
	}
	return nil
}

func (r *run) mapChunk(chunk numbered, mapper *mapping.Mapper, collector reconcile.Collector) error {
	if err := mapper.Bind(chunk.source, chunk.Chunk); err != nil {
		return err
	}
	var count report.Records
	var keyless int64
	err := chunk.Decode(func(record *source.Record) error {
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
	in := &r.inputs[chunk.source]
	in.records.Add(count.Read)
	in.keyless.Add(keyless)
	if count.Read > 0 {
		in.noteFile(chunk.File)
	}
	return err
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

// cursor returns where a source goes on. One that writes a label which is swept
// must give all its records.
func (r *run) cursor(source int) string {
	if len(r.marks.rekeyed) > 0 || slices.ContainsFunc(r.program.Rules, func(rule *mapping.Rule) bool { return rule.Source == source && r.sweeps(rule.Label) }) {
		return ""
	}
	return r.ledger.Cursors[r.cursorKey(source)]
}

// cursorKey ties a source's cursor to the job as it is, since a changed job
// needs the earlier rows again.
func (r *run) cursorKey(source int) string { return fmt.Sprintf("%s/%d", r.program.Digest, source) }
