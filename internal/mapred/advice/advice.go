// Package advice says what to try after an attempt has failed. The command line
// and the dashboard both give it.
package advice

import (
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// NextSteps returns the steps for an attempt, the most useful first. They hold
// users' text, unescaped. jobCommand spells "mrmini job WORDS" for the reader.
func NextSteps(detail *pb.AttemptDetail, jobCommand func(words ...string) string) []string {
	var steps []string
	attempt := detail.GetAttempt()
	failure := attempt.GetResult().GetFailure()
	if failure.GetHint() != "" {
		steps = append(steps, failure.Hint)
	}
	name, err := id.ParseAttempt(attempt.GetId())
	if err != nil {
		return steps
	}
	option := skipOption(detail.Launch.GetJob().GetSpec(), name.Task.Kind)
	if option != "" && failure.GetKind() == pb.Failure_BAD_RECORD {
		steps = append(steps, "fix the program, or set such records aside with "+option)
	}
	steps = append(steps, "the whole log:   "+jobCommand("logs", attempt.Id))
	if name.Task.Kind == id.Map {
		steps = append(steps, "run it by hand:  "+jobCommand("replay", attempt.Id))
	}
	return steps
}

// skipOption returns what turns skipping on for a kind of task, or "" if it was on.
func skipOption(spec *pb.JobSpec, kind id.Kind) string {
	setting := [...]config.Setting[int]{id.Map: config.SkipMapRecords, id.Reduce: config.SkipReduceGroups}[kind]
	settings, err := config.Check(spec.GetSettings())
	switch {
	case err == nil && setting.Get(settings) > 0:
		return ""
	case spec.GetProgram().GetScript().GetHadoopLines(): // a streaming job has only Hadoop's flags
		return "-D " + setting.Name + "=1"
	case err == nil && kind == id.Map && config.FilesAreRecords(settings):
		return "--skip-bad-files N"
	}
	return "--skip-bad-records N"
}
