package config

import (
	"errors"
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

var hadoopLimit = unit[int]{"number", func(value string) (int, error) {
	n, err := count(math.MinInt, math.MaxInt).parse(value)
	if err != nil {
		return 0, errors.New("want a whole number")
	}
	return max(0, n), nil
}}

// priorityNames stand at the numbers that Hadoop gives them.
var priorityNames = []string{"default", "very_low", "low", "normal", "high", "very_high"}

// PriorityName returns the name of a value of Priority, or its number if it has none.
func PriorityName(rank int) string {
	if rank < 0 || rank >= len(priorityNames) {
		return strconv.Itoa(rank)
	}
	return priorityNames[rank]
}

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
