package datanode

import (
	"context"
	"sync"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// carryOut deletes at once, and leaves slower work to goroutines. The NameNode bounds
// those: it orders few copies at a time, and one check of a replica.
func (n *node) carryOut(ctx context.Context, orders []*hdfspb.Order, working *sync.WaitGroup) {
	var unverified []block.ID
	for _, order := range orders {
		switch {
		case ctx.Err() != nil:
			return
		case order.GetCopy() != nil:
			working.Go(func() { n.copyAndReport(ctx, order.GetCopy()) })
		case order.GetVerify() != nil:
			unverified = append(unverified, block.FromProto(order.GetVerify()))
		case order.GetDelete() != nil:
			if err := n.store.Delete(block.FromProto(order.GetDelete())); err != nil {
				n.log.Error("cannot delete a replica", "error", err)
				n.metrics.diskErrors.Inc()
			}
		}
	}
	if len(unverified) > 0 {
		working.Go(func() {
			n.verifying.Lock()
			defer n.verifying.Unlock()
			for _, id := range unverified {
				n.verify(ctx, id, true)
			}
		})
	}
}

// copyAndReport reports only a failure, since the store reports each new replica.
func (n *node) copyAndReport(ctx context.Context, b *hdfspb.LocatedBlock) {
	id := block.FromProto(b.GetId())
	if err := n.copy(ctx, b); err != nil {
		n.log.Warn("cannot copy a block", "block", id, "error", err)
		n.store.ReportFailedCopy(id)
		return
	}
	n.metrics.copies.Inc()
}

// copy reads a block as any client would, so it too gets past bad replicas.
func (n *node) copy(ctx context.Context, b *hdfspb.LocatedBlock) error {
	replica, err := n.store.Create(block.FromProto(b.GetId()))
	if err != nil {
		return err
	}
	defer replica.Abort()
	reader := n.peers.NewReader(ctx)
	defer reader.Close()
	chunks := block.Count(b.GetLength(), block.ChunkSize)
	for number := range chunks {
		chunk, err := reader.Chunk(b, number, chunks)
		if err != nil {
			return err
		}
		if err := replica.Write(chunk); err != nil {
			return err
		}
	}
	return replica.Commit(b.GetLength())
}
