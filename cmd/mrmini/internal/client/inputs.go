package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/mrmini/mrmini/internal/base/glob"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// largeFile is the size from which it matters that one map reads a whole file.
const largeFile = 32 << 20

func (s *Submission) checkInputSettings() error {
	if script := s.job.Script; script != nil && script.Mapper == nil && input.IsWholeFile(s.Settings) {
		return errors.New("--format file gives each file to a mapper, and the job has none")
	}
	return input.CheckSettings(s.Settings)
}

// checkLiteralInputs makes sure that no literal input is taken for a glob. A name
// that exists never is.
func (s *Submission) checkLiteralInputs(ctx context.Context, store storage.FS) error {
	for _, resolved := range s.Spec.Inputs[len(s.job.Inputs):] {
		if path := string(resolved); glob.HasSyntax(path) {
			if _, err := store.Stat(ctx, path); err != nil {
				return fmt.Errorf("cannot read input %s: %w", printable.Line(path), err)
			}
		}
	}
	return nil
}

// noteUncutFiles names the first large file that one map will read because of its name.
func (s *Submission) noteUncutFiles() {
	for _, file := range s.inputs {
		flag, uncut := input.UncutByName(file.Path, s.Settings)
		if !uncut || file.Size < largeFile || !s.Spec.RunsUsersProgram() {
			continue
		}
		advice := "if each line is a record by itself, --format lines"
		if flag != "" {
			advice = flag + ", if that is what it holds,"
		}
		s.Warnings = append(s.Warnings,
			fmt.Sprintf("one map reads all %s of %s, since its lines may belong together; %s lets many share it",
				config.FormatSize(file.Size), printable.Line(file.Path), advice))
		return
	}
}
