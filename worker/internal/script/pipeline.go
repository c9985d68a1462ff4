package script

import (
	"path"
	"regexp"
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"github.com/mrmini/mrmini/internal/base/shell"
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

// Commands that are inserted between these two leave $? as it was.
const (
	saveStatus    = ` _mrmini_status=$?; `
	restoreStatus = `[ "$_mrmini_status" = 0 ] || (exit "$_mrmini_status") && :; `
)

var pythonProgram = regexp.MustCompile(`^python[0-9.]*$|\.py$`)

// withStagesJudged returns shell text with its pipelines' stages wrapped. Text that uses
// lastpipe, whose last stages must not move into a subshell, is left under plain pipefail.
func withStagesJudged(text *shell.Text) *shell.Text {
	if usesLastPipe(text) {
		return text
	}
	w := stageWrapper{text: text}
	w.visit(text.File, false)
	return text.Edit(w.edits)
}

type stageWrapper struct {
	text  *shell.Text
	edits shell.Edits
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
			if isPipe(node.Cmd) {
				w.wrapPipeline(node, piped)
				return false
			}
		}
		return true
	})
}

func (w *stageWrapper) wrapSubstitution(node *syntax.ProcSubst) {
	if len(node.Stmts) == 0 || node.Stmts[0].Cmd == nil || mayBeKilled(w.text, node) { // <(<file) is special to bash.
		return
	}
	log := logSink
	if node.Op == syntax.CmdIn {
		log = logSource
	}
	w.edits.Insert(node.OpPos.Offset()+2, log+"( ")
	for _, statement := range node.Stmts {
		w.visit(statement, true)
	}
	w.edits.Insert(node.Rparen.Offset(), " ) ")
}

func (w *stageWrapper) wrapPipeline(pipeline *syntax.Stmt, piped bool) {
	if pipeline.Background && namesJobs(w.text) {
		return // A wrapper must not come between a command and a process that it asks about.
	}
	stages := stagesOf(pipeline)
	for i, stage := range stages {
		program, later := programOf(stage), stages[i+1:]
		before, after := " { ( ", judgeAny
		switch {
		case len(later) == 0 && (!piped || pipeline.Background): // In the background, the last stage is $!.
			w.visit(stage.Stmt, false)
			continue
		case stage.Cmd == nil, stage.joinsStderr && len(stage.Redirs) > 0:
			before, after = "", "" // |& overrides the stage's own redirection, which it could not from outside.
		case pipeline.Background:
			before, after = " ( "+logStage+"( ", " ) ) "
		case program == "jobs" || program == "trap":
			before, after = "", "" // These two would have nothing to list in a further subshell.
		case pythonProgram.MatchString(program) && slices.ContainsFunc(later, isHead):
			after = judgePython
		case !slices.Contains([]string{"", "eval", "source", "."}, program) && len(functionsOf(w.text)) == 0:
			after = judgeSimple
		}
		start, end := span(stage.Stmt)
		w.edits.Insert(start, before)
		w.visit(stage.Stmt, true)
		w.edits.Insert(end, after)
	}
}

// A stage is part of a pipeline.
type stage struct {
	*syntax.Stmt
	joinsStderr bool // |& follows it
}

// stagesOf returns the stages of a pipeline in order. Any other statement is its own one stage.
func stagesOf(statement *syntax.Stmt) []stage {
	if !isPipe(statement.Cmd) {
		return []stage{{Stmt: statement}}
	}
	pipe := statement.Cmd.(*syntax.BinaryCmd) // `a | b | c` is parsed as `(a | b) | c`.
	stages := stagesOf(pipe.X)
	stages[len(stages)-1].joinsStderr = pipe.Op == syntax.PipeAll
	return append(stages, stage{Stmt: pipe.Y})
}

func isPipe(command syntax.Command) bool {
	binary, ok := command.(*syntax.BinaryCmd)
	return ok && (binary.Op == syntax.Pipe || binary.Op == syntax.PipeAll)
}

func isHead(s stage) bool { return programOf(s) == "head" }

// programOf returns the name of a simple command, if that is plain text, or "".
func programOf(s stage) string {
	call, ok := s.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 || call.Args[0].Lit() == "" {
		return ""
	}
	return path.Base(call.Args[0].Lit())
}

// span returns the offsets of a statement's command and redirections. Its own span would
// take in a ! before it, and a here-document's body.
func span(statement *syntax.Stmt) (start, end uint) {
	start, end = statement.End().Offset(), 0
	if statement.Cmd != nil {
		start, end = statement.Cmd.Pos().Offset(), statement.Cmd.End().Offset()
	}
	for _, redirect := range statement.Redirs {
		start, end = min(start, redirect.Pos().Offset()), max(end, redirect.Word.End().Offset())
	}
	return start, end
}
