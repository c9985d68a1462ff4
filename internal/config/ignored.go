package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Reference matches Hadoop's ${name} in a value, and captures the name.
var Reference = regexp.MustCompile(`\$\{([^}$ ]+)\}`)

// hadoopsMemoryKeys are sized for a JVM beside the program, so they are not obeyed.
var hadoopsMemoryKeys = []string{
	"mapreduce.map.memory.mb", "mapreduce.reduce.memory.mb", "mapred.job.map.memory.mb", "mapred.job.reduce.memory.mb",
	"mapreduce.map.resource.memory-mb", "mapreduce.reduce.resource.memory-mb",
	"mapreduce.map.resource.memory", "mapreduce.reduce.resource.memory",
	"mapred.child.ulimit", "mapred.map.child.ulimit", "mapred.reduce.child.ulimit",
}

// Warnings returns a line for each setting that may not do what was meant.
func (s Settings) Warnings() []string {
	var warnings, memoryKeys []string
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if meant := nearMiss(key); meant != "" {
			warnings = append(warnings, fmt.Sprintf(
				"%q is not a setting, so it only reaches the job as a parameter; did you mean %s?", key, meant))
		}
		if reference := s.unexpandedReference(s[key]); reference != "" {
			warnings = append(warnings, fmt.Sprintf(
				"%s keeps %s as written: only `mrmini streaming` expands it, and only if it has a value",
				key, reference))
		}
		sizesHeap := strings.HasSuffix(key, ".java.opts") && strings.Contains(s[key], "-Xmx")
		if sizesHeap || slices.Contains(hadoopsMemoryKeys, key) {
			memoryKeys = append(memoryKeys, key)
		}
	}
	if len(memoryKeys) > 0 && !Memory.IsSet(s) {
		warnings = append(warnings, fmt.Sprintf("Hadoop's limits on memory are sized for a JVM, and have no effect "+
			"(%s): to limit the program, give --memory SIZE, or -D %s=SIZE", strings.Join(memoryKeys, ", "), Memory.Name))
	}
	return warnings
}

// nearMiss returns the known key that an unknown one is close to, if any.
func nearMiss(key string) string {
	const mostTypos = 2
	if table[key] != nil {
		return ""
	}
	distance := func(name string) int { return levenshtein.ComputeDistance(key, name) }
	known := slices.Sorted(maps.Keys(table))
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) > mostTypos {
		return ""
	}
	return nearest
}

// unexpandedReference returns the first ${name} that looks like one of Hadoop's keys, or
// is a key of s. Others, such as ${1} or ${HOME}, are for the job's own program.
func (s Settings) unexpandedReference(value string) string {
	for _, match := range Reference.FindAllStringSubmatch(value, -1) {
		if _, isKey := s[match[1]]; isKey || strings.Contains(match[1], ".") {
			return match[0]
		}
	}
	return ""
}

// RefuseScriptOnly returns an error if s has a setting that a Go job would ignore.
func (s Settings) RefuseScriptOnly() error {
	if len(s.MapVariables())+len(s.ReduceVariables()) > 0 {
		return errors.New("mapreduce.map.env and its like set no variables for a Go job: " +
			"give it parameters with -D key=value")
	}
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if scriptOnly[key] {
			return fmt.Errorf("%s applies only to script jobs: a Go job decides that in its code", key)
		}
	}
	return nil
}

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
