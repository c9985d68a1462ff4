package datanode

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/config"
)

const (
	longestScanStep = 30 * time.Second
	// restPerWork keeps the scanner to a quarter of the disk's time.
	restPerWork = 3
)

// scan verifies every replica once a period, a share at each step, and looks for
// deleted files at every step. Damage rarely comes alone, so any that is found
// starts a pass over everything, until a pass finds no more.
func (n *node) scan(ctx context.Context) error {
	period := cmp.Or(config.ScanPeriod.Get(n.settings), config.ScanPeriod.Get(nil))
	step := min(max(period/10, time.Millisecond), longestScanStep)
	steps := max(1, uint64(period/step))
	ticker := time.NewTicker(step)
	defer ticker.Stop()
	// The first share is random, so that frequent restarts leave none out.
	for share := rand.Uint64N(steps); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			share = (share + 1) % steps
			n.scanReplicas(ctx, func(id block.ID) bool { return (id.File+uint64(id.Index))%steps == share })
		case <-n.store.Alarm:
			n.scanReplicas(ctx, func(block.ID) bool { return true })
		}
	}
}

func (n *node) scanReplicas(ctx context.Context, due func(block.ID) bool) {
	vanished, err := n.store.Vanished()
	if err != nil {
		n.log.Error("cannot list the replicas", "error", err)
		n.metrics.diskErrors.Inc()
	}
	for _, id := range vanished {
		n.verify(ctx, id, false)
	}
	for _, id := range n.store.IDs() {
		if due(id) && ctx.Err() == nil {
			began := time.Now()
			n.verify(ctx, id, false)
			_ = sleep.For(ctx, restPerWork*time.Since(began))
		}
	}
}

func (n *node) verify(ctx context.Context, id block.ID, asked bool) {
	if ctx.Err() != nil {
		return
	}
	n.metrics.verified.Inc()
	if err := n.store.Verify(ctx, id, asked); err != nil {
		n.failedCheck(id, err)
	}
}

func (n *node) failedCheck(id block.ID, err error) {
	n.log.Warn("replica failed its check", "block", id, "error", err)
	n.metrics.failedChecks.Inc()
}
