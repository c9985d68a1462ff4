// Package render writes what people and scripts are told about jobs and
// trackers: live progress, summaries, explained failures, tables and JSON.
// Whatever came from a user's data or program is escaped here.
package render

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/shell"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// elapsed is the time that a job took, or has taken so far.
func elapsed(job *pb.JobStatus) string {
	end := job.EndedMs
	if end == 0 {
		end = time.Now().UnixMilli()
	}
	d := time.Duration(max(0, end-job.SubmittedMs)) * time.Millisecond
	switch {
	case d >= time.Minute:
		d = d.Round(time.Second)
	case d >= time.Second:
		d = d.Round(100 * time.Millisecond)
	}
	return d.String()
}

// fields are labelled lines, which are written with their text aligned.
type fields struct {
	strings.Builder
	label string // of the last line
}

// add escapes its text, and leaves out a label that the line before has.
func (f *fields) add(label, format string, args ...any) {
	shown := label
	if label == f.label {
		shown = ""
	}
	f.label = label
	fmt.Fprintf(f, "  %-9s %s\n", shown, printable.Line(fmt.Sprintf(format, args...)))
}

// ClusterFlags are what a suggested command needs to find the same cluster.
type ClusterFlags []string

// Command returns the line for "mrmini GROUP WORDS FLAGS".
func (flags ClusterFlags) Command(group string, words ...string) string {
	return CommandLine(slices.Concat([]string{"mrmini", group}, words, flags)...)
}

// plainWord matches what needs no quotes as an argument, though it may as a command's name.
var plainWord = regexp.MustCompile(`^[\w+=.,:/@%-]+$`)

// CommandLine returns a line that a shell reads as exactly these words, and that is safe for a terminal.
func CommandLine(words ...string) string {
	return strings.Join(each(words, func(word string) string {
		if plainWord.MatchString(word) {
			return word
		}
		if printable.Line(word) == word { // shell.Quote would leave a ! to a terminal's history.
			return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		return shell.Quote(word)
	}), " ")
}
