package client

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/uses"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// This file works out the environment that a job's tasks will have, as the worker's
// script package builds it, and what they will use with it.

// In a Fingerprint, these name all that tasks inherit, and begin the name of each part.
const wholeEnvironment, inheritedKind = "the environment", "the environment's"

// notInherited are the variables that a task never gets from its tracker.
var notInherited = []string{"_", "BASH_ENV", "BASHOPTS", "CDPATH", "OLDPWD", "PWD", "SHELLOPTS", "SHLVL", "TMPDIR"}

// sessionVariable matches what tells one terminal, login or batch job from the next. All
// other variables count, so one that is missing here costs only a needless run.
var sessionVariable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(` + strings.Join([]string{
		`TERM|TERM_PROGRAM.*|TERMINFO.*|TERMCAP|COLORTERM|COLORFGBG|LINES|COLUMNS|LS_COLORS|NO_COLOR|STY|WINDOW|TMUX`,
		`SHELL|PS[0-4]|PROMPT_COMMAND|HIST(FILE|SIZE|FILESIZE|CONTROL)|LESS.*|PAGER|EDITOR|VISUAL|MAIL|MOTD_SHOWN|__.*`,
		`DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|SESSION_MANAGER|INVOCATION_ID|JOURNAL_STREAM|MANAGERPID|GIT_ASKPASS|HOSTNAME`,
		`.*(SESSION_?ID|WINDOW_?ID|_PID|_SOCK|_SOCKET|_TTY)|XDG_(SESSION|SEAT|VTNR|RUNTIME|ACTIVATION|CURRENT).*`,
		`(ALACRITTY|ATUIN|DBUS|DESKTOP|DIRENV|FNM|GHOSTTY|GIO|GNOME|GPG|ITERM|KDE|KITTY|KONSOLE|SSH|STARSHIP)_.*`,
		`(SUDO|SYSTEMD|TERMINATOR|TILIX|TMUX|VSCODE|VTE|WEZTERM|WSL|WT|XPC|XTERM|ZELLIJ)_.*`,
		`(ACTIONS|CI|GITHUB|LSB|PBS|RUNNER|SGE|SLURMD?)_.*|BUILD_(ID|NUMBER|TAG|URL)|KRB5CCNAME`,
		`AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|CREDENTIAL_EXPIRATION)|MRMINI_CLUSTER|GOMAXPROCS`,
		`LANG|LANGUAGE|LC_.*`, // What matters of these is compared as the locale.
	}, "|") + `)$`)
})

// inheritedEnvs returns what tasks inherit, for each environment that a tracker has.
func (s *Submission) inheritedEnvs() (envs []map[string]string) {
	trackers := s.job.TrackerEnvs
	if len(trackers) == 0 {
		trackers = [][]string{os.Environ()}
	}
	for _, variables := range trackers {
		env := map[string]string{}
		setVariables(env, variables)
		setVariables(env, s.Spec.ShellEnv)
		setVariables(env, notInherited)
		if !slices.ContainsFunc(envs, func(other map[string]string) bool { return maps.Equal(env, other) }) {
			envs = append(envs, env)
		}
	}
	return envs
}

// setVariables takes NAME=value, or a bare NAME that is to be unset.
func setVariables[T string | []byte](env map[string]string, variables []T) {
	for _, variable := range variables {
		if name, value, isSet := strings.Cut(string(variable), "="); isSet {
			env[name] = value
		} else {
			delete(env, name)
		}
	}
}

// findUses lists what the job's tasks use outside their directories.
func (s *Submission) findUses() *uses.List {
	shipped := map[string]string{}
	for _, file := range s.job.Files {
		shipped[file.name()] = ""
		if path := file.absolute(); storage.IsLocal(path) && !file.Archive {
			shipped[file.name()] = path
		}
	}
	list := uses.New(shipped, string(s.Spec.Output))
	if s.job.Builtin != "" {
		return list
	}
	script := s.job.Script
	for _, inherited := range s.inheritedEnvs() {
		add := func(command *pb.Command, taskVariables []string) {
			var argv []string
			for _, word := range command.GetArgv() {
				argv = append(argv, string(word))
			}
			if command != nil {
				env, values := s.commandEnv(inherited, taskVariables)
				list.Add(argv, env, values)
			}
		}
		add(script.GetMapper(), s.Settings.MapVariables())
		add(script.GetCombiner(), s.Settings.MapVariables())
		add(script.GetCombiner(), s.Settings.ReduceVariables())
		add(script.GetReducer(), s.Settings.ReduceVariables())
		if script == nil {
			add(&pb.Command{}, nil)
		}
	}
	return list
}

// commandEnv returns a command's environment, and the values that the job puts into it.
func (s *Submission) commandEnv(inherited map[string]string, taskVariables []string,
) (env map[string]string, values []string) {
	env = maps.Clone(inherited)
	env["PATH"] += ":."
	set := func(name, value string) {
		if env[name] = value; !uses.IsSearchPath(name) && name != "HOME" && name != "TMPDIR" {
			values = append(values, value)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.Settings)) {
		if config.Lookup(key) == nil && !strings.HasPrefix(key, "mapred") {
			set(config.VariableName(key), s.Settings[key])
		}
	}
	before := maps.Clone(env)
	for _, variable := range taskVariables {
		name, value, _ := strings.Cut(variable, "=")
		set(name, os.Expand(value, func(name string) string { return before[name] }))
	}
	for _, variable := range s.job.Env {
		name, value, _ := strings.Cut(variable, "=")
		set(name, value)
	}
	return env, values
}

// environmentFingerprint covers what tasks inherit. A session's variable counts only
// if it is among the words of the job's commands and scripts.
func (s *Submission) environmentFingerprint(words map[string]bool) Fingerprint {
	all := Fingerprint{}
	for _, env := range s.inheritedEnvs() {
		f := Fingerprint{}
		setVariables(env, s.job.Env)
		var locale []string
		for _, category := range outputCategories {
			locale = append(locale, cmp.Or(env["LC_ALL"], env[category], env["LANG"], "C"))
		}
		f.add(inheritedKind, "locale", locale)
		zone, _ := os.Readlink("/etc/localtime") // A zone that is a copy has no name.
		f.add(inheritedKind, "time zone", zone)
		f.add(inheritedKind, "PATH", searchOrder(env["PATH"]))
		for name, value := range env {
			isOwn := slices.ContainsFunc(s.job.Env, func(own string) bool { return strings.HasPrefix(own, name+"=") })
			if name != "PATH" && !isOwn && (words[name] || !sessionVariable().MatchString(name)) {
				f.add(inheritedKind, name, value)
			}
		}
		for name, now := range f {
			if other, found := all[name]; found && other != now { // The trackers differ.
				now = version(other, now)
			}
			all[name] = now
		}
	}
	return all
}

// searchOrder describes the choices that PATH makes for programs that the job does not
// name: its directories that hold anything, and the names in each that an earlier one hides.
func searchOrder(path string) (order []string) {
	found := map[string]bool{}
	for _, dir := range filepath.SplitList(path) {
		target, err := filepath.EvalSymlinks(dir)
		if err != nil || !filepath.IsAbs(dir) || found[target] {
			continue
		}
		entries, _ := os.ReadDir(target) // What cannot be listed is not compared.
		if found[target] = true; len(entries) > 0 {
			order = append(order, target)
		}
		for _, entry := range entries {
			if found[entry.Name()] {
				order = append(order, entry.Name())
			}
			found[entry.Name()] = true
		}
	}
	return order
}
