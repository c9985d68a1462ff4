package planner

import (
	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// largeInput is the size from which map output is likely to wait for a disk or the
// network. That of a smaller job is deleted while still in the page cache, so
// compressing it would only cost time.
const largeInput = 4 << 30

// compressesMapOutput returns a plan's Job.CompressMapOutput.
func compressesMapOutput(plan *pb.Plan, settings config.Settings) bool {
	if config.CompressMapOutput.IsSet(settings) {
		return config.CompressMapOutput.Get(settings)
	}
	var size int64
	for _, split := range plan.Splits {
		size += split.Bytes()
	}
	return size >= largeInput
}
