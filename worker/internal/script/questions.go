package script

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/mrmini/mrmini/internal/base/shell"
)

// This file holds what the wrappers of stages and jobs need to know of a command's text.

// argsOf returns the arguments of all the calls of one of bash's own commands.
func argsOf(text *shell.Text, builtin string) []string {
	return slices.Concat(text.Builtins(builtin)...)
}

func usesLastPipe(text *shell.Text) bool { return slices.Contains(argsOf(text, "shopt"), "lastpipe") }

func functionsOf(text *shell.Text) (names []string) {
	for node := range syntax.Preorder(text.File) {
		if function, ok := node.(*syntax.FuncDecl); ok {
			names = append(names, function.Name.Value)
		}
	}
	return names
}

// bypassesWait reports whether the text has a wait that the job log would not hear of.
func bypassesWait(text *shell.Text) bool {
	waits := func(args []string) bool { return len(args) > 0 && args[0] == "wait" }
	return slices.ContainsFunc(text.Builtins("builtin", "command"), waits) || slices.Contains(functionsOf(text), "wait")
}

// mayTrap reports whether the text may have a use of its own for signals.
func mayTrap(text *shell.Text) bool { return len(text.Builtins("trap", "source", "eval", ".")) > 0 }

// These two are sought in all of a text, since a kill may follow xargs, or be quoted for a trap or `sh -c`.
var (
	sendsSignal = regexp.MustCompile(`\bkill\b(\s*$|\s*[^-\s]|\s+-[^0])`) // `kill -0` sends none
	// The job log does not hear of every SIGKILL, as from `xargs kill -9`.
	sendsKill = regexp.MustCompile(`\b(kill|killall|pkill|timeout)\s+-(?i:s?\s*(sig)?(9|kill))\b`)
)

// namesJobs reports whether the text may mean a background pipeline's first stage, or all of it.
func namesJobs(text *shell.Text) bool {
	isJob := func(arg string) bool { return strings.HasPrefix(arg, "%") }
	return len(text.Builtins("jobs")) > 0 || slices.ContainsFunc(argsOf(text, "kill"), isJob) || len(argsOf(text, "wait")) > 0
}

// mayBeKilled reports whether the text sends a signal, and uses $! while that is a substitution's.
func mayBeKilled(text *shell.Text, substitution *syntax.ProcSubst) bool {
	from, nextJob := substitution.End().Offset(), uint(len(text.Source))
	for node := range syntax.Preorder(text.File) {
		if job, ok := node.(*syntax.Stmt); ok && job.Background && job.Semicolon.Offset() >= from {
			nextJob = min(nextJob, job.Semicolon.Offset())
		}
	}
	between := text.Source[from:nextJob]
	return sendsSignal.MatchString(text.Source) && (strings.Contains(between, "$!") || strings.Contains(between, "${!}"))
}
