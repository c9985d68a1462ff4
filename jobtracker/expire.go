package jobtracker

import (
	"context"
	"time"

	"github.com/mrmini/mrmini/internal/config"
)

// expireHistory keeps the journal and the shipped files bounded, until ctx ends.
// A failure is not fatal: the next round tries again.
func (s *service) expireHistory(ctx context.Context) error {
	retention := config.HistoryRetention.Get(s.settings)
	for {
		used, err := s.journal.Expire(ctx, time.Now().Add(-retention), config.HistoryJobs.Get(s.settings))
		if err == nil {
			err = s.shipped.Sweep(used)
		}
		if err != nil && ctx.Err() == nil {
			s.log.Error("cannot expire history", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-s.loop.jobEnded:
		case <-time.After(min(retention, time.Hour)):
		}
	}
}
