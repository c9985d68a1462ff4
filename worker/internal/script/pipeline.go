package script

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Stages whose reader has left
//
// With pipefail, a crash in any stage fails a pipeline. But so does the SIGPIPE that
// ends sort in `sort | head`. The command's exit code cannot tell the two apart:
// `crash | sort | head` gives 141 too, and `sort | head && more` has by then left
// out some of its work. So each stage is judged where it ends, by wrapping it:
//
//	{ ( sort ); _mrmini_judge; } | head
//
// The wrapper turns SIGPIPE into success if its own stdout has no reader. Since it
// still holds that pipe open, the reader never saw an end of input: it left because
// it wanted no more. A SIGPIPE from anything else, such as a socket, stays a failure.

// judgeFunctions is one line, so that bash's messages keep the user's line numbers.
// The writing end of a pipe counts as ready to read once it has no reader.
const judgeFunctions = `_mrmini_unread() { [[ -p /dev/stdout ]] && read -t 0 -u 1; }; ` +
	`_mrmini_judge() { local status=$?; [[ $status = 141 ]] && _mrmini_unread || return $status; }; `

// Python ignores SIGPIPE. It reports a BrokenPipeError, and exits with 1 or 120 as
// after a crash. Only the stage's own stderr shows which it was, so a Python stage
// before a head gets a relay for that. The relay fails if the last line names a
// BrokenPipeError, and no traceback has ended otherwise.
const pythonFunctions = `_mrmini_relay() { local line last= open= crashed=; ` +
	`while IFS= read -r line || [[ $line ]]; do printf '%s\n' "$line" >&2; last=$line; case $line in ` +
	`'Traceback '*) open=1;; ' '*) ;; BrokenPipeError:*) open=;; *) crashed+=$open;; esac; done; ` +
	`[[ $crashed || $last != BrokenPipeError:* ]]; }; ` +
	`_mrmini_judge_python() { [[ $1 = 141 || $2 = 1 && ($1 = 1 || $1 = 120) ]] && _mrmini_unread || return $1; }; `

// What follows a stage, after "{ ( ".
const (
	judgeAny = ` ); _mrmini_judge; } `
	// judgeSimple also works under set -e. It would turn that off within a compound
	// command or a function.
	judgeSimple = ` ) || _mrmini_judge; } `
	judgePython = ` ) 2>&1 >&47 47>&- | _mrmini_relay || _mrmini_judge_python "${PIPESTATUS[@]}"; } 47>&1 `
)

var pythonProgram = regexp.MustCompile(`^python[0-9.]*$|\.py$`)

// withStagesJudged returns shell text with its pipelines' stages wrapped. Text that
// the parser does not understand is left to bash, under plain pipefail. So is text
// that uses lastpipe, whose last stages must not move into a subshell.
func withStagesJudged(text string) string {
	file, err := parseShell(text)
	if err != nil || strings.Contains(text, "lastpipe") {
		return text
	}
	w := stageWrapper{}
	syntax.Walk(file, func(node syntax.Node) bool {
		_, isFunction := node.(*syntax.FuncDecl)
		w.hasFunctions = w.hasFunctions || isFunction
		return true
	})
	w.visit(file, false)
	if len(w.insertions) == 0 {
		return text
	}
	return w.insertions.apply(judgeFunctions+pythonFunctions, text)
}

type stageWrapper struct {
	hasFunctions bool
	insertions   insertions
}

// visit wraps the pipelines within a node. If the node's own output may be piped,
// their last stages are wrapped too, or a SIGPIPE there would hide an earlier crash.
func (w *stageWrapper) visit(root syntax.Node, piped bool) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			w.visit(node.Body, true)
			return false
		case *syntax.CmdSubst:
			return !node.Backquotes // Escapes in there shift the parser's offsets.
		case *syntax.ProcSubst:
			for _, statement := range node.Stmts {
				w.visit(statement, true)
			}
			return false
		case *syntax.Stmt:
			if node.Background && piped { // `kill $!` is to reach the last stage itself.
				w.visit(node, false)
				return false
			}
		case *syntax.BinaryCmd:
			if isPipe(node) {
				w.wrapPipeline(node, piped)
				return false
			}
		}
		return true
	})
}

func isPipe(command syntax.Command) bool {
	binary, ok := command.(*syntax.BinaryCmd)
	return ok && (binary.Op == syntax.Pipe || binary.Op == syntax.PipeAll)
}

// wrapPipeline goes from the last stage to the first, since `a | b | c` is parsed as
// `(a | b) | c`.
func (w *stageWrapper) wrapPipeline(pipe *syntax.BinaryCmd, piped bool) {
	w.visit(pipe.Y, piped)
	if piped {
		w.wrap(pipe.Y, false)
	}
	beforeHead := false
	for more := true; more; {
		beforeHead = beforeHead || programOf(pipe.Y) == "head"
		stage, joinsStderr := pipe.X, pipe.Op == syntax.PipeAll
		more = isPipe(stage.Cmd)
		if more {
			pipe = stage.Cmd.(*syntax.BinaryCmd)
			stage = pipe.Y
		}
		w.visit(stage, true)
		// |& overrides the stage's own redirection, which it could not from outside.
		if !joinsStderr || len(stage.Redirs) == 0 {
			w.wrap(stage, beforeHead)
		}
	}
}

func (w *stageWrapper) wrap(stage *syntax.Stmt, beforeHead bool) {
	program := programOf(stage)
	if stage.Cmd == nil || program == "jobs" || program == "trap" {
		return // These two would have nothing to list in a further subshell.
	}
	// The stage's own span would take in a ! before it, and a here-document's body.
	start, end := stage.Cmd.Pos().Offset(), stage.Cmd.End().Offset()
	for _, redirect := range stage.Redirs {
		start, end = min(start, redirect.Pos().Offset()), max(end, redirect.Word.End().Offset())
	}
	judge := judgeAny
	switch {
	case beforeHead && pythonProgram.MatchString(program):
		judge = judgePython
	case program != "" && !w.hasFunctions && !slices.Contains([]string{"eval", "source", "."}, program):
		judge = judgeSimple
	}
	w.insertions.add(start, " { ( ")
	w.insertions.add(end, judge)
}

// programOf returns the name of a simple command, if that is plain text, or "".
func programOf(stage *syntax.Stmt) string {
	call, ok := stage.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 || call.Args[0].Lit() == "" {
		return ""
	}
	return path.Base(call.Args[0].Lit())
}
