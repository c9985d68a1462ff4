package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Hadoop's keys for the environment of tasks. Each holds a list, as in A=1,B=2.
// One variable, whose value may then hold commas, is set by KEY.NAME.
const (
	adminEnvKey  = "mapreduce.admin.user.env"
	mapEnvKey    = "mapreduce.map.env"
	reduceEnvKey = "mapreduce.reduce.env"
)

// MapVariables returns the items that Hadoop's keys add to a map's environment, as
// written. They should be NAME=value, and the last of a name wins.
func (s Settings) MapVariables() []string { return s.taskVariables(mapEnvKey, "mapred.map.child.env") }

// ReduceVariables is MapVariables for a reduce.
func (s Settings) ReduceVariables() []string {
	return s.taskVariables(reduceEnvKey, "mapred.reduce.child.env")
}

func (s Settings) taskVariables(key, oldKey string) []string {
	list := cmp.Or(s[key], s[oldKey], s["mapred.child.env"])
	return slices.Concat(
		splitList(s[adminEnvKey]), s.variablesUnder(adminEnvKey),
		splitList(list), s.variablesUnder(key))
}

func (s Settings) variablesUnder(listKey string) []string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if name, ok := strings.CutPrefix(key, listKey+"."); ok {
			pairs = append(pairs, name+"="+s[key])
		}
	}
	return pairs
}
