package script

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// shellArgv is what `mrmini run` puts before a line of shell. Journalled jobs hold
// these words, so whatever else the shell needs is added here, when it starts.
var shellArgv = []string{"bash", "-o", "pipefail", "-c"}

// shellText returns what the user wrote, if the command is a shell that runs it.
func (c command) shellText() (text string, ok bool) {
	words := len(shellArgv)
	if len(c.argv) == words+1 && slices.Equal(c.argv[:words], shellArgv) {
		return c.argv[words], true
	}
	return "", false
}

// withoutShellSetup returns a tracker's environment, less what would make a
// command's shell print or behave as the tracker's owner likes their own to. It
// works through the environment so that it holds for nested shells too.
func withoutShellSetup(environ []string) []string {
	// BASH_ENV names a file that bash runs first, and with CDPATH, cd prints.
	personal := []string{"BASH_ENV", "BASHOPTS", "SHELLOPTS", "CDPATH"}
	environ = slices.DeleteFunc(environ, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(personal, name)
	})
	// `bash -c` runs ~/.bashrc if it takes itself for the first shell of an ssh
	// session. This says that there is one above it. (--norc would not be inherited.)
	return append(environ, "SHLVL=1")
}

// withSubmittersShell applies a JobSpec's ShellEnv to an environment.
func withSubmittersShell(environ []string, changes [][]byte) []string {
	for _, change := range changes {
		name, _, isSet := strings.Cut(string(change), "=")
		environ = slices.DeleteFunc(environ, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		if isSet {
			environ = append(environ, string(change))
		}
	}
	return environ
}

// argvToRun returns the command's words, with what its shell needs to report every
// failure, and nothing else as one.
func (c command) argvToRun(jobLog string) []string {
	text, isShell := c.shellText()
	if !isShell {
		return c.argv
	}
	return append(slices.Clone(shellArgv), withJobLog(text, withJobsRecorded(withStagesJudged(text)), jobLog))
}

func parseShell(text string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(text), "")
}

// span returns the offsets of a statement's command and redirections. Its own span would
// take in a ! before it, and a here-document's body.
func span(statement *syntax.Stmt) (start, end uint) {
	start, end = statement.Cmd.Pos().Offset(), statement.Cmd.End().Offset()
	for _, redirect := range statement.Redirs {
		start, end = min(start, redirect.Pos().Offset()), max(end, redirect.Word.End().Offset())
	}
	return start, end
}

// Commands that are inserted between these two leave $? as it was.
const (
	saveStatus    = ` _mrmini_status=$?; `
	restoreStatus = `[ "$_mrmini_status" = 0 ] || (exit "$_mrmini_status") && :; `
)

// insertions are additions to shell text. Those at one offset keep their order.
type insertions []insertion

type insertion struct {
	at   uint
	text string
}

func (list *insertions) add(at uint, text string) { *list = append(*list, insertion{at, text}) }

// apply returns the text with the insertions in place or, if that would not parse, as it was.
func (list *insertions) apply(text string) string {
	slices.SortStableFunc(*list, func(a, b insertion) int { return cmp.Compare(a.at, b.at) })
	var result strings.Builder
	var copied uint
	for _, insertion := range *list {
		result.WriteString(text[copied:insertion.at] + insertion.text)
		copied = insertion.at
	}
	result.WriteString(text[copied:])
	if _, err := parseShell(result.String()); err != nil {
		return text
	}
	return result.String()
}
