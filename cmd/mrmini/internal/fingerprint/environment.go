package fingerprint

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
	"github.com/mrmini/mrmini/internal/mapred/taskenv"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// In a Fingerprint, these name all that tasks inherit, and begin the name of each part.
const wholeEnvironment, inheritedKind = "the environment", "the environment's"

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
		`(ACTIONS|CI|GITHUB|LSB|PBS|RUNNER|SGE|SLURMD?|SRUN|PMIX?)_.*|BUILD_(ID|NUMBER|TAG|URL)|KRB5CCNAME`,
		`AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|CREDENTIAL_EXPIRATION)|MRMINI_(CLUSTER|SSH)|GOMAXPROCS`,
		`LANG|LANGUAGE|LC_.*`, // What matters of these is compared as the locale.
	}, "|") + `)$`)
})

// inheritedEnvs returns what tasks inherit, for each environment that a tracker has.
func (j *Job) inheritedEnvs() (envs []taskenv.Env) {
	trackers := j.Trackers.Envs
	if len(trackers) == 0 {
		trackers = [][]string{os.Environ()}
	}
	for _, variables := range trackers {
		env := taskenv.Inherited(variables, j.Spec)
		taskenv.Apply(env, "_", "OLDPWD", "PWD", "SHLVL", "TMPDIR", "MRMINI_SLOT") // The worker or the shell sets these.
		if !slices.ContainsFunc(envs, func(other taskenv.Env) bool { return maps.Equal(env, other) }) {
			envs = append(envs, env)
		}
	}
	return envs
}

// Uses lists what the job's tasks use outside their directories.
func (j *Job) Uses() *uses.List {
	if j.used != nil {
		return j.used
	}
	j.used = uses.New(j.Shipped, string(j.Spec.Output))
	j.used.IsEach = config.IsEach(j.Settings)
	script := j.Spec.Program.GetScript()
	for _, env := range j.inheritedEnvs() {
		add := func(command *pb.Command, taskVariables []string) {
			if command != nil {
				j.addUses(command.Words(), env, taskVariables)
			}
		}
		add(script.GetMapper(), j.Settings.MapVariables())
		add(script.GetCombiner(), j.Settings.MapVariables())
		add(script.GetCombiner(), j.Settings.ReduceVariables())
		add(script.GetReducer(), j.Settings.ReduceVariables())
		if j.Spec.Program.GetBinary() != nil {
			j.addUses(nil, env, nil)
		}
	}
	return j.used
}

// addUses adds what a command uses with the environment that it will have.
func (j *Job) addUses(argv []string, inherited taskenv.Env, taskVariables []string) {
	env, given := maps.Clone(inherited), taskenv.Env{}
	env["PATH"] += ":."
	for _, key := range slices.Sorted(maps.Keys(j.Settings)) {
		if config.Lookup(key) == nil && !strings.HasPrefix(key, "mapred") {
			given[config.VariableName(key)] = j.Settings[key]
		}
	}
	maps.Copy(env, given)
	maps.Copy(given, taskenv.Own(env, taskVariables, j.Spec))
	maps.Copy(env, given)
	j.used.Add(argv, env, slices.Sorted(maps.Keys(given)))
}

// addEnvironment covers what tasks inherit. A session's variable counts only if it is
// among the words of the job's commands and scripts.
func (j *Job) addEnvironment(f Fingerprint) {
	own := taskenv.Own(nil, nil, j.Spec)
	values := map[string][]any{} // by name, one for each tracker's environment
	for _, env := range j.inheritedEnvs() {
		maps.Copy(env, own)
		var locale []string
		for _, category := range taskenv.OutputCategories {
			locale = append(locale, cmp.Or(env["LC_ALL"], env[category], env["LANG"], "C"))
		}
		values["locale"] = append(values["locale"], locale)
		values["PATH"] = append(values["PATH"], searchOrder(env["PATH"]))
		for name, value := range env {
			if _, isOwn := own[name]; name != "PATH" && !isOwn && (j.Uses().Words[name] || !sessionVariable().MatchString(name)) {
				values[name] = append(values[name], value)
			}
		}
	}
	f.add(inheritedKind, "time zone", taskenv.ZoneFile())
	for name, all := range values {
		// Trackers that differ only in a session's variables are alike, however many there are.
		f.add(inheritedKind, name, slices.CompactFunc(all, func(a, b any) bool { return version(a) == version(b) })...)
	}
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
