package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestGroupByAndSortByAgreeWithSort(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&text, "%3d\tline %d\tu%d\t%c\n", random.IntN(30)-10, i, random.IntN(12), 'a'+random.IntN(3))
	}
	s.write("in", text.String())
	sorted := func(keys string) string { return s.shell("LC_ALL=C sort -s -t$'\\t' " + keys + " in").stdout }
	job := []string{"run", "--mapper", "cat", "--input", "in", "--split-size", "16KiB"}

	s.run(append(job, "--sort-by", "4r", "--sort-by", "1n", "--output", "whole")...)
	checkText(t, "the whole order", s.output("whole"), sorted("-k4,4r -k1,1n"))

	s.run(append(job, "--group-by", "3,4", "--sort-by", "1nr", "--reducers", "3", "--output", "grouped")...)
	groupOf := func(line string) string { return line[strings.Index(line, "\tu"):] }
	parts := s.parts("grouped")
	partOf := map[string]int{}
	for i, part := range parts {
		for line := range strings.Lines(part) {
			partOf[groupOf(line)] = i
		}
	}
	want := make([]string, len(parts))
	for line := range strings.Lines(sorted("-k3,3 -k4,4 -k1,1nr")) {
		want[partOf[groupOf(line)]] += line
	}
	for i := range parts {
		checkText(t, fmt.Sprint("part ", i), parts[i], want[i])
	}

	for want, flags := range map[string][]string{
		"for commands":      {"wordcount"},
		"has none":          {"--mapper", "cat", "--reducers", "0"},
		"take the place of": {"--mapper", "cat", "-D", "stream.num.map.output.key.fields=2"},
	} {
		args := append([]string{"run", "--sort-by", "2", "--input", "in", "--output", "none"}, flags...)
		refused := s.expect(1, args...)
		checkContains(t, refused.stderr, want)
	}
}
