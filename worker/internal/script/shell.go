package script

import (
	"regexp"
	"slices"
	"strings"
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

// substitutionTrap makes a shell that would succeed take the status of its last
// process substitution, if that has failed, other than by SIGPIPE.
//
// One that outlives the shell is adopted, and we see how it ends. But if the
// filter in `exec > >(filter)` ends first, bash collects its status and tells
// nobody. Before version 5 it does not even keep it.
const substitutionTrap = `trap 'shell=$?; set +eu; ` +
	`if [[ $shell = 0 && $! && $BASH_VERSINFO -ge 5 ]] && ! kill -0 $! 2>/dev/null; then ` +
	`wait $!; filter=$?; [[ $filter = 141 ]] || exit $filter; ` +
	`fi' EXIT; `

// managesJobs matches a wait, or an & that is not part of &&, >&, <&, |& or &>.
// After those, $! may be a process whose end the user has seen to.
var managesJobs = regexp.MustCompile(`\bwait\b|[^&<>|]&([^&>]|$)`)

// argvToRun returns the command's words, with what its shell needs to report every
// failure, and nothing else as one.
func (c command) argvToRun() []string {
	text, isShell := c.shellText()
	if !isShell {
		return c.argv
	}
	trap := ""
	if strings.Contains(text, ">(") && !managesJobs.MatchString(text) {
		trap = substitutionTrap
	}
	return append(slices.Clone(shellArgv), trap+withStagesJudged(text))
}
