package sst

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage"
)

// catchUpTime is several of storaged's heartbeats at their shipped interval.
const catchUpTime = 45 * time.Second

// errSkipped is a replica that has not read its folder. The server calls that a
// success.
var errSkipped = errors.New("did not take its files")

// ingest has every replica of some partitions take their files, and removes
// those. RocksDB takes a folder's files all together or not at all, so a
// receipt among them shows that it did.
func (t *Target) ingest(ctx context.Context, f *folders, receipt *storage.Receipt, files []*file) error {
	if err := f.refuseForeign(); err != nil {
		return err
	}
	receipts, err := newFileWriter(f).writeReceipts(receipt)
	if err != nil {
		return err
	}
	files = slices.Concat(files, receipts)
	for _, file := range files {
		if err := file.publish(); err != nil {
			return err
		}
	}
	if err := t.runIngestJob(ctx, receipt.Space); err != nil {
		return err
	}
	_, lacking, err := t.Find(ctx, receipt)
	if err != nil {
		return err
	}
	if len(lacking) > 0 {
		return fmt.Errorf("storaged %s %w for partition %d: no --sst-dir is its data_path, or it may not read there",
			lacking[0].Addr, errSkipped, lacking[0].Part)
	}
	for _, file := range files {
		err = errors.Join(err, file.remove())
	}
	return err
}

// rehearse ingests only a receipt, and waits until raft has removed it from every
// replica. That shows that the folders are right, and that each follower has
// applied all earlier writes, which would otherwise land on top of the files.
func (t *Target) rehearse(ctx context.Context, f *folders, s *storage.Space, parts []int) error {
	receipt := storage.NewReceipt(s, parts)
	if err := t.ingest(ctx, f, receipt, nil); err != nil {
		return err
	}
	return awaitReplicas(ctx, func() error {
		if err := t.Revoke(ctx, receipt); err != nil {
			return err
		}
		holding, _, err := t.Find(ctx, receipt)
		if err == nil && len(holding) > 0 {
			err = fmt.Errorf("partition %d on storaged %s %w", holding[0].Part, holding[0].Addr, storage.ErrLagging)
			return &target.Error{Class: target.Transient, Err: err}
		}
		return err
	})
}

// awaitReplicas repeats check while a replica lags.
func awaitReplicas(ctx context.Context, check func() error) error {
	deadline := time.Now().Add(catchUpTime)
	return nebula.Poll(ctx, func() (done bool, err error) {
		err = check()
		return !errors.Is(err, storage.ErrLagging) || time.Now().After(deadline), err
	})
}
