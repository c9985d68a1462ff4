package config

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Settings of a job that decide its share of a cluster.
var (
	Priority = define("mapreduce.job.priority", priority, "normal",
		"who gets the next free slot", "mapred.job.priority")
	RunningLimit = define("mrmini.job.running.limit", atLeast(1), "",
		"most attempts of the job that run at once")
	RunningMapLimit = define("mapreduce.job.running.map.limit", hadoopLimit, "0",
		"most maps of the job that run at once; 0 or less is no limit")
	RunningReduceLimit = define("mapreduce.job.running.reduce.limit", hadoopLimit, "0",
		"most reduces of the job that run at once; 0 or less is no limit")
	Memory = define("mrmini.task.memory", size(1<<20, 1<<20, anySize), "",
		"most memory that an attempt's program may hold")
)

// hadoopsMemoryKeys are sized for a JVM beside the program, so they are not obeyed.
var hadoopsMemoryKeys = []string{
	"mapreduce.map.memory.mb", "mapreduce.reduce.memory.mb", "mapred.job.map.memory.mb", "mapred.job.reduce.memory.mb",
	"mapreduce.map.resource.memory-mb", "mapreduce.reduce.resource.memory-mb",
	"mapreduce.map.resource.memory", "mapreduce.reduce.resource.memory",
	"mapred.child.ulimit", "mapred.map.child.ulimit", "mapred.reduce.child.ulimit",
}

// ignoredMemoryKeys warns of Hadoop's limits on memory, unless the job has one of ours.
func (s Settings) ignoredMemoryKeys() []string {
	var ignored []string
	for _, key := range slices.Sorted(maps.Keys(s)) {
		sizesHeap := strings.HasSuffix(key, ".java.opts") && strings.Contains(s[key], "-Xmx")
		if sizesHeap || slices.Contains(hadoopsMemoryKeys, key) {
			ignored = append(ignored, key)
		}
	}
	if len(ignored) == 0 || Memory.IsSet(s) {
		return nil
	}
	return []string{fmt.Sprintf("Hadoop's limits on memory are sized for a JVM, and have no effect (%s): "+
		"to limit the program, give --memory SIZE, or -D %s=SIZE", strings.Join(ignored, ", "), Memory.Name)}
}

var hadoopLimit = unit[int]{"number", func(value string) (int, error) {
	n, err := count(math.MinInt, math.MaxInt).parse(value)
	if err != nil {
		return 0, errors.New("want a whole number")
	}
	return max(0, n), nil
}}

// priorityNames stand at the numbers that Hadoop gives them.
var priorityNames = []string{"default", "very_low", "low", "normal", "high", "very_high"}

// priority is a number, of which the higher goes first.
var priority = unit[int]{"high, normal or low", func(value string) (int, error) {
	value = strings.ToLower(strings.TrimSpace(value))
	rank, err := strconv.Atoi(value)
	if err != nil {
		rank = slices.Index(priorityNames, value)
	}
	switch {
	case err != nil && rank < 0:
		return 0, errors.New("want high, normal or low")
	case rank == 0:
		return slices.Index(priorityNames, "normal"), nil
	}
	return rank, nil
}}
