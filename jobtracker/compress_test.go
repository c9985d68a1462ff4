package jobtracker

import (
	"testing"

	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func TestWhichJobsCompressMapOutput(t *testing.T) {
	builtin := &pb.Program{Kind: &pb.Program_Builtin{Builtin: "sort"}}
	compiled := &pb.Program{Kind: &pb.Program_Binary{Binary: &pb.ShippedFile{}}}
	for _, c := range []struct {
		name            string
		program         *pb.Program
		trackerRevision int32
		gibibytes       int
		setting         string
		want            bool
	}{
		{"small", builtin, 2, 3, "", false},
		{"large", builtin, 2, 4, "", true},
		{"small, asked", builtin, 2, 1, "true", true},
		{"large, declined", builtin, 2, 10, "false", false},
		{"open to older trackers", builtin, 0, 10, "true", false},
		{"with its own engine", compiled, 0, 10, "", true},
	} {
		plan := &pb.Plan{Job: &pb.Job{Spec: &pb.JobSpec{Program: c.program}}, TrackerRevision: c.trackerRevision}
		for range c.gibibytes {
			plan.Splits = append(plan.Splits, &pb.Split{Ranges: []*pb.FileRange{{Length: 1 << 30}}})
		}
		settings := config.Settings{}
		if c.setting != "" {
			settings[config.CompressMapOutput.Name] = c.setting
		}
		if got := compressesMapOutput(plan, settings); got != c.want {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}
