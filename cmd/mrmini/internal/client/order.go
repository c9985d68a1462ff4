package client

import (
	"errors"
	"fmt"

	"github.com/mrmini/mrmini/internal/config"
)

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
