package engine

import (
	"time"

	"github.com/mrmini/mrmini/internal/config"
)

// Options are a job's settings, with those that the engine obeys parsed.
type Options struct {
	Settings config.Settings

	Memory, SortMemory, RecordLimit    int64
	Timeout, ShuffleStall, ExplainTime time.Duration
	SkipRecords, SkipKeys, Stateless   bool
	SkipBudget, SkipFiles, Tries       int
	RetryDelay                         time.Duration
	WholeFiles                         bool // each file is one record
	Each                               bool // each file has an output of its own, and there are no parts

	Codec           string // of part files
	LazyOutput      bool
	PartitionColumn string // empty unless the output is partitioned
	OutputHeader    string // with its line end, or empty
	HeaderApart     bool
}

// configure checks a job's settings, lets the program check them, and parses them.
func configure[V ~string | ~[]byte](program Program, unchecked map[string]V) (Options, error) {
	s, err := config.Check(unchecked)
	if own := program.Traits().Configure; err == nil && own != nil {
		err = own(s)
	}
	if err != nil {
		return Options{}, &UserError{Err: err}
	}
	header := config.OutputHeader.Get(s)
	if header != "" {
		header += "\n"
	}
	return Options{
		OutputHeader:    header,
		HeaderApart:     config.HeaderApart.Get(s),
		Settings:        s,
		Memory:          config.Memory.Get(s),
		SortMemory:      config.SortMemory.Get(s),
		RecordLimit:     config.RecordLimit.Get(s),
		Timeout:         config.TaskTimeout.Get(s),
		ShuffleStall:    config.ShuffleStall.Get(s),
		ExplainTime:     config.ExplainLimit.Get(s),
		SkipRecords:     config.SkipMapRecords.Get(s) > 0,
		SkipKeys:        config.SkipReduceGroups.Get(s) > 0,
		Stateless:       config.Stateless.Get(s),
		SkipBudget:      config.SkipBudget.Get(s),
		SkipFiles:       config.SkipFiles.Get(s),
		Tries:           config.Tries.Get(s),
		RetryDelay:      config.RetryDelay.Get(s),
		WholeFiles:      config.FilesAreRecords(s),
		Each:            config.IsEach(s),
		Codec:           config.PartCodec(s),
		LazyOutput:      config.LazyOutput.Get(s),
		PartitionColumn: config.PartitionOutput.Get(s),
	}, nil
}
