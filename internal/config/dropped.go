package config

import (
	"fmt"
	"slices"
	"strings"
)

// DroppedByCommands explains each setting that a job of commands would run without.
// Hadoop runs such a job.
func (s Settings) DroppedByCommands() []string {
	var reasons []string
	needsClass := func(class Setting[string], options *Info) {
		if s[options.Name] != "" && class.Get(s) != KeyField {
			reasons = append(reasons,
				fmt.Sprintf("%s has no effect without -D %s=%s", options.Name, class.Name, KeyField))
		}
	}
	needsClass(Partitioner, PartitionerOptions.Info)
	needsClass(Partitioner, PartitionFields.Info)
	needsClass(Comparator, ComparatorOptions.Info)

	for _, item := range slices.Concat(s.MapVariables(), s.ReduceVariables()) {
		if strings.Index(item, "=") < 1 {
			reasons = append(reasons, fmt.Sprintf("%.80q in a list of variables is not NAME=value: "+
				"for a value with commas, set -D mapreduce.map.env.NAME=value or -D mapreduce.reduce.env.NAME=value", item))
		}
	}
	_, leftOut := s.Environment()
	for _, key := range leftOut {
		reasons = append(reasons, fmt.Sprintf("the setting %.80q does not fit in the commands' environment: "+
			"it is too large or holds a NUL; ship it with --file", key))
	}
	return slices.Compact(reasons)
}
