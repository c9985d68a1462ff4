package script

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/mrmini/mrmini/internal/base/shell"
)

// Background jobs
//
// Bash collects the status of a job that ends before it does, and tells nobody unless
// asked. So each job in a command's text is recorded:
//
//	job & _mrmini_record;
//
// Before a bare wait forgets the statuses, and when the shell ends, `wait PID` is asked
// for them, and failures go to the job log. wait and kill become functions that pass on
// their words as they are. They write to the log too, since a status that the command has
// asked for, or has caused, is its own to judge.
//
// Another bash may be given part of the text, as by `export -f`. It has neither these
// functions nor $_mrmini_log, and there a call expands to nothing.

const (
	callRecord  = ` ${_mrmini_log+"_mrmini_record"}`
	callCollect = ` ${_mrmini_log+"_mrmini_collect"}`
)

// jobFunctions is one line, so that bash's messages keep the user's line numbers.
const jobFunctions = `_mrmini_note() { printf '%s %s %s\n' "$1" "$2" "${3-0}" >>"${_mrmini_log-/dev/null}"; }; ` +
	// A $(...) or an array=() would make bash drop the %names of jobs that have ended. So
	// output is read back through a here-string, or detected by its failure on a closed stdout.
	`_mrmini_first_pid() { jobs -p "$1" >/proc/self/fd/0 2>&-; IFS=$'\n' read -rd '' _pid; } <<<''; ` +
	// A subshell shows its parent's traps until it has changed one. With an EXIT trap bash
	// catches each signal that has no trap, and a job that is killed as it starts may then
	// miss it. So $_mrmini_spared names signals that have a trap meanwhile.
	`_mrmini_trap_exit() { local IFS=' '; trap : RTMAX ${_mrmini_spared-}; ` +
	`if builtin trap -p EXIT >&- 2>&-; then trap _mrmini_collect EXIT; fi; trap - RTMAX ${_mrmini_spared-}; }; ` +
	// _mrmini_jobs maps each job's last process to its first. A subshell starts its own.
	`_mrmini_record() { if [[ ${_mrmini_shell-} != "$BASHPID" ]]; then ` +
	`_mrmini_shell=$BASHPID; unset _mrmini_jobs; _mrmini_trap_exit; fi; ` +
	`local _pid=$!; [[ $# = 0 ]] || _mrmini_first_pid %% || :; _mrmini_jobs[$!]=$_pid; }; ` +
	`_mrmini_has_jobs() { [[ ${_mrmini_shell-} = "$BASHPID" && ${#_mrmini_jobs[@]} != 0 ]]; }; ` +
	// 127 is also wait's answer for a job that it has forgotten, but then it complains.
	`_mrmini_forgot() { builtin wait "$1" 2>/proc/self/fd/0; read -rN2 _; } <<<''; ` +
	// This never blocks. A job that is still running may yet be judged as an orphan.
	`_mrmini_collect() { _mrmini_has_jobs || return 0; local _pid _status _running=$'\n'$(jobs -pr)$'\n'; ` +
	`for _pid in "${!_mrmini_jobs[@]}"; do ` +
	`if [[ -e /proc/$_pid || $_running = *$'\n'${_mrmini_jobs[_pid]}$'\n'* ]]; then continue; fi; ` +
	`builtin wait "$_pid" 2>/dev/null || { _status=$?; ` +
	`[[ $_status = 127 ]] && _mrmini_forgot "$_pid" || _mrmini_note failed "$_pid" "$_status"; }; ` +
	`unset '_mrmini_jobs[_pid]'; done; }; ` +
	// $$ is no child, so the answer is 127 unless a signal has cut the wait short.
	`wait() { local _pid=${!#} _status=0; if [[ $# = 0 ]] && _mrmini_has_jobs; then ` +
	`builtin wait "${!_mrmini_jobs[@]}" "$$" 2>/dev/null || _status=$?; ` +
	`[[ $_status = 127 ]] || return "$_status"; _status=0; _mrmini_collect; fi; ` +
	// Of several jobs, wait returns the status of the last alone. Only -p tells the pid
	// of a %job that has ended.
	`[[ $_pid != %* || $BASH_VERSION < 5.1 ]] || set -- -p _pid "$@"; builtin wait "$@" || _status=$?; ` +
	`case ${1-} in '') ;; -n) _mrmini_note next 0 "$_status";; *) _mrmini_note waited "${_pid-}";; esac; ` +
	`return "$_status"; }; ` +
	`kill() { local _signal=TERM _pid; case ${1---} in --) ;; -[sn]) _signal=${2-};; -*) _signal=${1#-};; esac; ` +
	`case ${_signal^^} in 0|L|*STOP|*CONT) ;; *) for _pid; do ` +
	`[[ $_pid != %* ]] || _mrmini_first_pid "$_pid" || :; ` +
	`[[ ! -e /proc/$_pid || $_pid = "$BASHPID" ]] || _mrmini_note stopped "$_pid"; done;; esac; builtin kill "$@"; }; `

// withJobsRecorded returns shell text that records its background jobs.
func withJobsRecorded(text *shell.Text) *shell.Text {
	var calls shell.Edits
	hasJobs := false
	syntax.Walk(text.File, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst:
			return !node.Backquotes // Escapes in there shift the parser's offsets.
		case *syntax.BinaryCmd:
			// A loop or a group that is a stage runs an EXIT trap only within ( ).
			_, isSimple := node.Y.Cmd.(*syntax.CallExpr)
			if isPipe(node) && node.Y.Cmd != nil && !isSimple && !usesLastPipe(text) {
				start, end := span(node.Y)
				calls.Insert(start, " ( ")
				calls.Insert(end, " ) ")
			}
		case *syntax.Stmt:
			collectAtEnd(text, node, &calls)
			if node.Background {
				hasJobs = true
				call := callRecord
				if isPipe(node.Cmd) {
					call += ` ${_mrmini_log+"pipeline"}`
				}
				calls.Insert(node.Semicolon.Offset()+1, call+"; ")
			}
		}
		return true
	})
	if !hasJobs {
		return text
	}
	return text.Edit(calls)
}

// collectAtEnd mends the two statements that take our EXIT trap away: an exec of a
// program, and a trap of the user's own.
func collectAtEnd(text *shell.Text, statement *syntax.Stmt, calls *shell.Edits) {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) < 2 {
		return
	}
	isExit := func(word *syntax.Word) bool { return word.Lit() == "0" || strings.EqualFold(word.Lit(), "EXIT") }
	switch first := call.Args[1]; call.Args[0].Lit() {
	case "exec":
		start, end := span(statement)
		calls.Insert(start, ` { `+saveStatus+callCollect+`; `+restoreStatus)
		calls.Insert(end, `; } `)
	case "trap":
		action := text.Unquoted(first)
		setsCommand := action != "" && action[0] != '-' && !isExit(first)
		if setsCommand && slices.ContainsFunc(call.Args[2:], isExit) {
			calls.Insert(first.End().Offset(), `$'\n''`+callCollect+`'`)
		}
	}
}

// withJobLog returns the rewritten text, after what it needs to write to the log.
func withJobLog(text, rewritten *shell.Text, logPath string) string {
	// A kill may also be for a daemon, which is an orphan and not a job.
	needsLog := strings.Contains(rewritten.Source, "_mrmini_log") || len(text.Calls("kill")) > 0
	if !needsLog || bypassesWait(text) {
		return rewritten.Source
	}
	variables := "_mrmini_log=" + logPath + "; "
	if !mayTrap(text) {
		variables += "_mrmini_spared='TERM HUP'; "
	}
	return variables + jobFunctions + rewritten.Source
}
