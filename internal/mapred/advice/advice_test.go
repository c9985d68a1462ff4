package advice

import (
	"strings"
	"testing"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func TestSkippingIsAdvisedOnlyWhereItWouldHelp(t *testing.T) {
	record := &pb.BadRecord{Text: []byte("x")}
	skipsMaps := &pb.JobSpec{Settings: map[string][]byte{"mapred.skip.map.max.skip.records": []byte("1")}}
	streaming := &pb.JobSpec{Program: &pb.Program{Kind: &pb.Program_Script{Script: &pb.Script{HadoopLines: true}}}}
	const refusal = "--skip-bad-records is unlikely to help, because every record that was tried fails"
	for name, c := range map[string]struct {
		task    string
		spec    *pb.JobSpec
		failure *pb.Failure
		want    string // is in the first step
	}{
		"a bad record":        {"m", nil, &pb.Failure{Record: record, Kind: pb.Failure_BAD_RECORD}, "aside with --skip-bad-records N"},
		"no record":           {"m", nil, &pb.Failure{}, "the whole log"},
		"a refused record":    {"m", nil, &pb.Failure{Record: record, Hint: refusal}, refusal},
		"skipping was on":     {"m", skipsMaps, &pb.Failure{Record: record, Kind: pb.Failure_BAD_RECORD}, "the whole log"},
		"it was on, for maps": {"r", skipsMaps, &pb.Failure{Record: record, Kind: pb.Failure_BAD_RECORD}, "aside with --skip-bad-records N"},
		"streaming":           {"r", streaming, &pb.Failure{Record: record, Kind: pb.Failure_BAD_RECORD}, "-D mapred.skip.reduce.max.skip.groups=1"},
	} {
		steps := NextSteps(&pb.AttemptDetail{
			Attempt: &pb.Attempt{Id: "attempt_1_0001_" + c.task + "_000000_0", Result: &pb.Result{Failure: c.failure}},
			Launch:  &pb.Launch{Job: &pb.Job{Spec: c.spec}},
		}, func(words ...string) string { return strings.Join(words, " ") })
		if !strings.Contains(steps[0], c.want) || strings.Contains(strings.Join(steps[1:], "\n"), "aside") {
			t.Errorf("%s: got %q, want %q first and no advice to skip after it", name, steps, c.want)
		}
	}
}
