package jobspec

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/input"
)

// checkSettings refuses a job whose program and settings do not go together.
func (s *Submission) checkSettings() error {
	script := s.job.Script
	if err := cmp.Or(s.checkOrder(), s.job.checkProgram()); err != nil {
		return err
	}
	if dropped := s.Settings.DroppedByCommands(); script.GetHadoopLines() {
		s.Warnings = append(s.Warnings, dropped...)
	} else if script != nil && len(dropped) > 0 {
		return errors.New(dropped[0])
	}
	if script != nil && script.Mapper == nil && config.FilesAreRecords(s.Settings) {
		return errors.New("--format file gives each file to a mapper, and the job has none")
	}
	return cmp.Or(input.CheckSettings(s.Settings), s.checkSkipping(), s.checkOutputSettings())
}

func (s *Submission) checkOutputSettings() error {
	isEach, keepsPartitions := config.IsEach(s.Settings), config.OverwritePartitions.Get(s.Settings)
	hasParts := config.PartitionOutput.IsSet(s.Settings) || config.OutputHeader.IsSet(s.Settings) || config.Reducers.Get(s.Settings) > 0 &&
		config.Reducers.IsSet(s.job.Settings)
	switch {
	case isEach && (hasParts || len(s.job.Script.Commands()) != 1 || s.job.Script.Mapper == nil):
		return fmt.Errorf("%s is for mrmini each, which has one command, and no reducers or part files", config.OutputName.Name)
	case !isEach && config.RetrySkipped.Get(s.Settings):
		return fmt.Errorf("%s is for mrmini each; give a job's _skipped/records to another as input", config.RetrySkipped.Name)
	case keepsPartitions && !config.PartitionOutput.IsSet(s.Settings):
		return errors.New("--overwrite-partitions needs --partition-output NAME")
	case keepsPartitions && config.Overwrite.Get(s.job.Settings):
		return errors.New("--overwrite removes the partitions that --overwrite-partitions keeps: give one or the other")
	}
	return nil
}

// keyFieldSettings are the long way to what --group-by and --sort-by say.
var keyFieldSettings = []*config.Info{
	config.MapKeyFields.Info, config.KeyFieldSeparator.Info,
	config.Partitioner.Info, config.PartitionerOptions.Info, config.PartitionFields.Info,
	config.Comparator.Info, config.ComparatorOptions.Info,
}

// checkOrder refuses what would make --group-by or --sort-by mean nothing.
func (s *Submission) checkOrder() error {
	if !config.GroupBy.IsSet(s.Settings) && !config.SortBy.IsSet(s.Settings) {
		return nil
	}
	reducers := config.Reducers.Get(s.Settings)
	switch {
	case s.job.Script == nil:
		return errors.New("--group-by and --sort-by are for commands; " +
			"a Go job has a Group function, and orders by its keys")
	case config.Reducers.IsSet(s.Settings) && reducers == 0:
		return errors.New("--group-by and --sort-by order what reducers get, and --reducers 0 has none")
	case s.sortsWhole() && reducers > 1:
		s.Warnings = append(s.Warnings, "with --sort-by alone, each of several parts is in order only by itself; "+
			"--reducers 1 orders the whole output, and --group-by says which lines belong together")
	}
	for _, setting := range keyFieldSettings {
		if _, given := s.Settings[setting.Name]; given {
			return fmt.Errorf("--group-by and --sort-by take the place of %s: give one or the other", setting.Name)
		}
	}
	return nil
}

// sortsWhole reports whether the job asks for one order of all its lines.
func (s *Submission) sortsWhole() bool {
	return config.SortBy.IsSet(s.Settings) && !config.GroupBy.IsSet(s.Settings)
}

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
