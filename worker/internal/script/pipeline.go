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
//	{ ( sort ); JUDGE; } | head
//
// The wrapper turns SIGPIPE into success if its own stdout has no reader. Since it
// still holds that pipe open, the reader never saw an end of input: it left because
// it wanted no more. A SIGPIPE from anything else, such as a socket, stays a failure.
//
// A wrapper calls no function of ours, since another bash may run it, as after `export -f`.
// It adds no line, so that bash's messages keep the user's line numbers.

const (
	// The writing end of a pipe counts as ready to read once it has no reader.
	isUnread = `[ -p /dev/stdout ] && read -t 0 -u 1`
	judge    = `{ set -- "$?"; [ "$1" = 141 ] && ` + isUnread + ` || exit "$1"; }`
)

// Python ignores SIGPIPE. It reports a BrokenPipeError, and exits with 1 or 120 as
// after a crash. Only the stage's own stderr shows which it was, so a Python stage
// before a head gets a relay for that. The relay fails if the last line names a
// BrokenPipeError, and no traceback has ended otherwise.
const relay = `( _last= _open= _crashed=; ` +
	`while IFS= read -r _line || [[ $_line ]]; do printf '%s\n' "$_line" >&2; _last=$_line; case $_line in ` +
	`'Traceback '*) _open=1;; ' '*) ;; BrokenPipeError:*) _open=;; *) _crashed+=$_open;; esac; done; ` +
	`[[ $_crashed || $_last != BrokenPipeError:* ]] )`

// What follows a stage, after "{ ( ".
const (
	judgeAny = ` ); ` + judge + `; } `
	// judgeSimple also works under set -e. It would turn that off within a compound
	// command or a function.
	judgeSimple = ` ) || ` + judge + `; } `
	// Another bash may not have pipefail, so this goes by PIPESTATUS alone.
	judgePython = ` ) 2>&1 >&47 47>&- | ` + relay + ` && :; set -- "${PIPESTATUS[@]}"; ` +
		`[[ $1 = 141 || $2 = 1 && ($1 = 1 || $1 = 120) ]] && ` + isUnread + ` || exit "$1"; } 47>&1 `
)

// Bash keeps no sure record of how a process substitution ends, or any stage but the last
// of a background pipeline. So their wrapper writes a failure to the job log. One that
// comes after the reader has left is none: many programs report a broken pipe that way.
const (
	logStatus = `[ "$1" = 0 ] || echo "${2-failed} $BASHPID $1" >>"${_mrmini_log-/dev/null}"`
	// One of these goes before the subshell. A trap works under set -e, and leaves that on.
	logSink   = trapStart + logStatus + trapEnd
	logSource = trapStart + isUnread + ` && set -- "$1" unread; ` + logStatus + trapEnd
	// A stage's status would also reach the job's, through pipefail.
	logStage  = trapStart + isUnread + ` && exit 0; ` + logStatus + trapEnd
	trapStart = saveStatus + `trap 'set -- "$?"; `
	trapEnd   = `' EXIT; ` + restoreStatus
)

// A wrapper must not come between a command and a process that it signals or asks about.
var (
	namesStages = regexp.MustCompile(`\bjobs\b|\bkill\b[^;|\n]*%|\bwait +[^\s;&|)}#<>]`)
	sendsSignal = regexp.MustCompile(`\bkill( +-[^0]| +[^- ]| *($|[;|)\n]))`)
	// nextUsesPid matches text in which $! comes before the next background job.
	nextUsesPid = regexp.MustCompile(`^([^&]|&&|[<>|]&|&>)*\$(!|\{!\})`)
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
	w := stageWrapper{text: text}
	syntax.Walk(file, func(node syntax.Node) bool {
		_, isFunction := node.(*syntax.FuncDecl)
		w.hasFunctions = w.hasFunctions || isFunction
		return true
	})
	w.visit(file, false)
	return w.insertions.apply(text)
}

type stageWrapper struct {
	text         string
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
			w.wrapSubstitution(node)
			return false
		case *syntax.Stmt:
			if node.Background && isPipe(node.Cmd) {
				w.wrapBackground(node.Cmd.(*syntax.BinaryCmd))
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

func (w *stageWrapper) wrapSubstitution(node *syntax.ProcSubst) {
	mayBeKilled := sendsSignal.MatchString(w.text) && nextUsesPid.MatchString(w.text[node.End().Offset():])
	if len(node.Stmts) == 0 || node.Stmts[0].Cmd == nil || mayBeKilled { // <(<file) is special to bash.
		return
	}
	log := logSink
	if node.Op == syntax.CmdIn {
		log = logSource
	}
	w.insertions.add(node.OpPos.Offset()+2, log+"( ")
	for _, statement := range node.Stmts {
		w.visit(statement, true)
	}
	w.insertions.add(node.Rparen.Offset(), " ) ")
}

// wrapBackground leaves the last stage as it is, since that is $!.
func (w *stageWrapper) wrapBackground(pipe *syntax.BinaryCmd) {
	if namesStages.MatchString(w.text) {
		return
	}
	w.visit(pipe.Y, false)
	for more := true; more; {
		stage, joinsStderr := pipe.X, pipe.Op == syntax.PipeAll
		if more = isPipe(stage.Cmd); more {
			pipe = stage.Cmd.(*syntax.BinaryCmd)
			stage = pipe.Y
		}
		if stage.Cmd == nil || joinsStderr && len(stage.Redirs) > 0 {
			continue
		}
		start, end := span(stage)
		w.insertions.add(start, " ( "+logStage+"( ")
		w.visit(stage, true)
		w.insertions.add(end, " ) ) ")
	}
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
	start, end := span(stage)
	ending := judgeAny
	switch {
	case beforeHead && pythonProgram.MatchString(program):
		ending = judgePython
	case program != "" && !w.hasFunctions && !slices.Contains([]string{"eval", "source", "."}, program):
		ending = judgeSimple
	}
	w.insertions.add(start, " { ( ")
	w.insertions.add(end, ending)
}

// programOf returns the name of a simple command, if that is plain text, or "".
func programOf(stage *syntax.Stmt) string {
	call, ok := stage.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 || call.Args[0].Lit() == "" {
		return ""
	}
	return path.Base(call.Args[0].Lit())
}
