package planner

import (
	"testing"

	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func TestWhichJobsCompressMapOutput(t *testing.T) {
	for _, c := range []struct {
		name      string
		gibibytes int
		setting   string
		want      bool
	}{
		{"small", 3, "", false},
		{"large", 4, "", true},
		{"small, asked", 1, "true", true},
		{"large, declined", 10, "false", false},
	} {
		plan := &pb.Plan{}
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
