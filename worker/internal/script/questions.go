package script

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/mrmini/mrmini/internal/base/shell"
)

// This file holds what the wrappers of stages and jobs need to know of a command's text.

// hasArg reports whether any of some calls has an argument that matches.
func hasArg(calls [][]string, matches func(arg string) bool) bool {
	return slices.ContainsFunc(slices.Concat(calls...), matches)
}

func isOneOf(words ...string) func(string) bool {
	return func(word string) bool { return slices.Contains(words, word) }
}

func usesLastPipe(text *shell.Text) bool { return hasArg(text.Builtins("shopt"), isOneOf("lastpipe")) }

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

// mayTrap reports whether the text may have a use of its own for SIGTERM and SIGHUP.
func mayTrap(text *shell.Text) bool {
	isEnding := func(arg string) bool {
		return strings.HasPrefix(arg, "$") || isOneOf("EXIT", "TERM", "HUP", "0", "1", "15")(signalName(arg))
	}
	return hasArg(text.Builtins("trap"), isEnding) || len(text.Builtins("source", "eval", ".")) > 0
}

// signalName returns KILL for any of sigkill, -KILL and -sKILL.
func signalName(arg string) string {
	if name, found := strings.CutPrefix(arg, "-s"); found && name != "" && name == strings.ToUpper(name) {
		arg = name
	}
	return strings.TrimPrefix(strings.ToUpper(strings.TrimPrefix(arg, "-")), "SIG")
}

// sendsKill reports whether the text sends a SIGKILL that the job log may not hear of, as
// `xargs kill -9` does.
func sendsKill(text *shell.Text) bool {
	return slices.ContainsFunc(text.Calls("kill", "killall", "pkill", "timeout"), func(args []string) bool {
		if len(args) > 1 && args[0] == "-s" {
			args = []string{"-" + args[1]}
		}
		return len(args) > 0 && strings.HasPrefix(args[0], "-") && isOneOf("9", "KILL")(signalName(args[0]))
	})
}

// namesJobs reports whether the text may mean a background pipeline's first stage, or all of it.
func namesJobs(text *shell.Text) bool {
	isJob := func(arg string) bool { return strings.HasPrefix(arg, "%") }
	return len(text.Builtins("jobs")) > 0 || hasArg(text.Builtins("kill"), isJob) ||
		len(slices.Concat(text.Builtins("wait")...)) > 0
}

// mayBeKilled reports whether the text sends a signal, and uses $! while that is a substitution's.
func mayBeKilled(text *shell.Text, substitution *syntax.ProcSubst) bool {
	sendsSignal := func(args []string) bool { return len(args) == 0 || args[0] != "-0" }
	if !slices.ContainsFunc(text.Calls("kill"), sendsSignal) {
		return false
	}
	from, nextJob := substitution.End(), text.File.End()
	for node := range syntax.Preorder(text.File) {
		if job, ok := node.(*syntax.Stmt); ok && job.Background && !from.After(job.Semicolon) && nextJob.After(job.Semicolon) {
			nextJob = job.Semicolon
		}
	}
	return slices.ContainsFunc(shell.Words(text.Source), func(word shell.Word) bool {
		usesPid := strings.Contains(word.Text, "$!") || strings.Contains(word.Text, "${!}")
		return usesPid && word.Node != nil && word.Node.Pos().After(from) && nextJob.After(word.Node.Pos())
	})
}

// checksWaitNext reports whether the text looks at the status of a `wait -n`. Any other
// is only a throttle.
func checksWaitNext(text *shell.Text) bool {
	var checked, simple []*syntax.Stmt
	for node := range syntax.Preorder(text.File) {
		switch node := node.(type) {
		case *syntax.IfClause:
			checked = append(checked, node.Cond...)
		case *syntax.WhileClause:
			checked = append(checked, node.Cond...)
		case *syntax.BinaryCmd:
			checked = append(checked, node.X)
		case *syntax.Stmt:
			if node.Negated {
				checked = append(checked, node)
			}
			switch node.Cmd.(type) {
			case *syntax.CallExpr, *syntax.DeclClause, *syntax.TestClause, *syntax.ArithmCmd, *syntax.CaseClause:
				simple = append(simple, node)
			}
		case *syntax.ParamExp:
			if node.Param.Value == "?" && len(simple) > 1 {
				checked = append(checked, simple[len(simple)-2])
			}
		}
	}
	return slices.ContainsFunc(checked, endsWithWaitNext)
}

func endsWithWaitNext(statement *syntax.Stmt) bool {
	if list, ok := statement.Cmd.(*syntax.BinaryCmd); ok {
		return endsWithWaitNext(list.Y)
	}
	call, ok := statement.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) > 1 && call.Args[0].Lit() == "wait" && call.Args[1].Lit() == "-n"
}
