package script

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/syntax"
)

// Background jobs
//
// Bash collects the status of a job or a process substitution that ends before it
// does, and tells nobody. So each one in a command's text gets a watcher: a subshell
// that starts it, waits for it, and writes a failure to the job log.
//
//	{ job & _mrmini_watch; } &
//
// $! is then the watcher. It exits with the job's status, so wait works as ever, and
// kill becomes a function that signals the job in its place. Both write to the log too,
// since a status that the command has asked for, or has caused, is its own to judge.

// jobFunctions is one line, like judgeFunctions. It needs the log's path in $_mrmini_log.
const jobFunctions = `_mrmini_note() { printf '%s %s %s\n' "$1" "$2" "${3-0}" >>"$_mrmini_log"; }; ` +
	// A watcher closes all of its files, so that it holds none of the output.
	`_mrmini_watch() { set +efx; local fd; for fd in /dev/fd/*; do fd=${fd##*/}; exec {fd}>&-; done; ` +
	`builtin wait $! || { local status=$?; _mrmini_note failed $BASHPID $status; exit $status; }; }; ` +
	// Of several jobs, wait returns the status of the last alone. With -n it is mostly
	// a throttle. Only -p tells the pid of a %job that has ended.
	`wait() { local _pid=${!#} _status=0; [[ $_pid != %* || $BASH_VERSION < 5.1 ]] || set -- -p _pid "$@"; ` +
	`builtin wait "$@" || _status=$?; [[ ${1--n} = -n ]] || _mrmini_note waited "${_pid-}"; return $_status; }; ` +
	// A watcher that a subshell has started is not in our list, and is known by its closed files.
	`_mrmini_is_watcher() { [[ /proc/$_pid/exe -ef /proc/self/exe ]] && ` +
	`[[ ${_mrmini_watchers[_pid]+yes} || ! -e /proc/$_pid/fd/0 && ! -e /proc/$_pid/fd/1 ]]; }; ` +
	// This sets _pids to the processes that _pid watches, or else to _pid. It waits out
	// the moments in which a watcher has yet to start them, or to log their end.
	`_mrmini_watched() { _pids=; while [[ ! $_pids ]] && _mrmini_is_watcher; do ` +
	`[[ -e /proc/$_pid/fd/0 ]] || read -r _pids 2>/dev/null </proc/$_pid/task/$_pid/children || :; done; ` +
	`_pids=${_pids:-$_pid}; }; ` +
	`kill() { local IFS=' ' _signal=TERM _word _pid _pids _words=(); ` +
	`case ${1---} in --) ;; -[sn]) _signal=${2-};; -*) _signal=${1#-};; esac; ` +
	`for _word; do _pid=$_word; [[ $_word != %* ]] || _pid=$(jobs -p "$_word" 2>/dev/null) || :; ` +
	`[[ $_pid = [1-9]* && $_pid != *[!0-9]* ]] || { _words+=("$_word"); continue; }; ` +
	`_mrmini_watched; _words+=($_pids); ` +
	`case ${_signal^^} in *TERM|*KILL|*INT|*HUP|15|9|2|1) _mrmini_note stopped $_pid;; esac; done; ` +
	`builtin kill ${_words[@]+"${_words[@]}"}; }; `

// withJobsWatched returns shell text with a watcher for each background job and process
// substitution. Text that the parser does not understand is left to bash.
func withJobsWatched(text, logPath string) string {
	file, err := parseShell(text)
	if err != nil {
		return text
	}
	var watchers insertions
	var visit func(node syntax.Node) bool
	visit = func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst:
			return !node.Backquotes // Escapes in there shift the parser's offsets.
		case *syntax.Stmt:
			if node.Background {
				// With <&0 the watcher leaves it to bash whether the job gets stdin.
				watchers.add(node.Pos().Offset(), ` { `)
				watchers.add(node.Semicolon.Offset()+1, ` _mrmini_watch; } <&0 & _mrmini_watchers[$!]=; `)
			}
		case *syntax.ProcSubst:
			if len(node.Stmts) > 0 {
				watchers.add(node.OpPos.Offset()+2, ` ( `)
				for _, statement := range node.Stmts {
					syntax.Walk(statement, visit)
				}
				watchers.add(node.Rparen.Offset(), ` ) <&0 & _mrmini_watch `)
				watchers.add(node.Rparen.Offset()+1, `${_mrmini_watchers[$!]=}`) // It expands to nothing.
			}
			return false
		}
		return true
	}
	syntax.Walk(file, visit)
	// A kill may also be for a daemon, which is an orphan and needs no watcher.
	if len(watchers) == 0 && !strings.Contains(text, "kill") {
		return text
	}
	return watchers.apply("_mrmini_log="+logPath+"; "+jobFunctions, text)
}

// failedJobs returns the failures in a job log that the command has not seen to. It
// takes the processes that the log accounts for out of orphans.
func failedJobs(log []byte, orphans map[int]orphan) []syscall.WaitStatus {
	failures, stopped := map[int]syscall.WaitStatus{}, map[int]bool{}
	for line := range strings.Lines(string(log)) {
		var event string
		var pid, code int
		_, _ = fmt.Sscan(line, &event, &pid, &code) // A word that is no pid reads as 0.
		switch {
		case event == "stopped":
			stopped[pid] = true
		case event == "waited", stopped[pid]:
			delete(failures, pid)
			delete(stopped, pid) // Another job may get that pid.
		default:
			failures[pid] = syscall.WaitStatus(code << 8)
		}
		delete(orphans, pid)
	}
	return slices.Collect(maps.Values(failures))
}
