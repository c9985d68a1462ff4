package client

import (
	"errors"
	"fmt"

	"github.com/mrmini/mrmini/internal/config"
)

// SkipsRecords reports whether the job skips bad records or keys.
func (s *Submission) SkipsRecords() bool {
	return config.SkipMapRecords.Get(s.Settings) > 0 || config.SkipReduceGroups.Get(s.Settings) > 0
}

// checkSkipping deals with options that do nothing unless records are skipped. It
// looks only at the job's own, since a cluster's defaults serve every kind of job.
func (s *Submission) checkSkipping() error {
	if s.SkipsRecords() {
		return nil
	}
	own := s.job.Settings
	if config.Stateless.Get(own) {
		return errors.New("--stateless only shortens the search for records to skip, so it needs --skip-bad-records N")
	}
	if config.SkipBudget.IsSet(own) && config.SkipBudget.Get(own) > 0 {
		s.Warnings = append(s.Warnings, fmt.Sprintf(
			"%s does not turn skipping on; --skip-bad-records N does, and so does %s=1",
			config.SkipBudget.Name, config.SkipMapRecords.Name))
	}
	return nil
}
