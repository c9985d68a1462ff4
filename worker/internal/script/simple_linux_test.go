package script

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mrmini/mrmini/internal/mapred/placeholder"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// observe returns all that can be seen of the process that start begins.
func observe(start func(stdin, stdout, stderr *os.File) int) string {
	files := []*os.File{must(os.Open("stdin")), must(os.Create("stdout")), must(os.Create("stderr")), must(os.Create("an out"))}
	must(files[3].WriteString("what was there before\n"))
	var status syscall.WaitStatus
	must(syscall.Wait4(start(files[0], files[1], files[2]), &status, 0, nil))
	seen := describeExit(status)
	for _, file := range files {
		seen += fmt.Sprintf("\n%s: %q", file.Name(), must(os.ReadFile(file.Name())))
		file.Close()
	}
	return seen
}

func TestSimpleCommandsDoWhatBashWould(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	const show = "#!/bin/sh\nprintf '<%s>' \"$0\" \"$@\" \"$extra\"; cat\n"
	programs := map[string]string{
		"show": show, "bin/first": show, "first": "#!/bin/sh\necho second\n", "bare": "echo no interpreter is named\n",
		"fails": "#!/bin/sh\necho why >&2; exit 3\n", "dies": "#!/bin/sh\nkill -KILL $$\n",
	}
	must(0, os.Mkdir("bin", 0o700))
	for name, text := range programs {
		must(0, os.WriteFile(name, []byte(text), 0o700))
	}
	for name, text := range map[string]string{"stdin": "piped\n", "an in": "a file\n", "plain": show, "rc": "export extra=rc\n"} {
		must(0, os.WriteFile(name, []byte(text), 0o600))
	}
	in, out := `"$`+placeholder.InVariable+`"`, `"$`+placeholder.OutVariable+`"`
	ofStart := variables{placeholder.InVariable: dir + "/an in", placeholder.OutVariable: dir + "/an out", "odd": "a  * $b 'c", "empty": ""}

	compare := func(line string, wantsBash bool, more ...string) {
		t.Helper()
		env := variables{"PATH": dir + "/bin:" + os.Getenv("PATH") + ":.", "HOME": dir, "SHLVL": "1", "PWD": dir, "_": "mrmini"}
		for _, pair := range more {
			name, value, _ := strings.Cut(pair, "=")
			env[name] = value
		}
		want := observe(func(stdin, stdout, stderr *os.File) int {
			cmd := exec.Command("bash", "-o", "pipefail", "-c", line)
			cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = slices.Concat(env.list(), ofStart.list()), stdin, stdout, stderr
			must(0, cmd.Start())
			return cmd.Process.Pid
		})
		usedBash := false
		got := observe(func(stdin, stdout, stderr *os.File) int {
			cmd := newCommand("mapper", shellCommand(line))
			cmd.env = ofStart
			all := maps.Clone(env)
			maps.Copy(all, ofStart)
			if pid, ok := cmd.startSimple(all, stdio{stdin, stdout, stderr}); ok {
				return pid
			}
			usedBash = true
			return must(cmd.start(env, "jobs", stdio{stdin, stdout, stderr}))
		})
		if got != want || usedBash != wantsBash {
			t.Errorf("%q with %q (bash was used: %t, want %t)\n%s\nbut in bash it\n%s", line, more, usedBash, wantsBash, got, want)
		}
	}
	for _, line := range []string{
		"cat", "show", "./show a", "first", "fails", "dies", "show;", " show\ta  b # c", "show a#b a=b ! ] } % é $ a$",
		`show '' "" 'a  "b' "c  'd" e'f'"g" '\n$x*' "*?[{~"`, `'sh'ow`, "show 'a\nb'", `show "$odd" x"$odd.$odd"y`,
		"printenv _ SHLVL PWD odd", "cat /proc/self/cmdline", "ls /proc/self/fd", "grep -E '^Sig(Blk|Ign)' /proc/self/status",
		"show " + in, "show <" + in, "show >" + out, "<" + in + " show >" + out + " a",
	} {
		compare(line, false)
	}
	for _, line := range []string{
		"missing", "./plain", "bare", "./bin", "''", "extra=1 show", "! show", "show | cat", "show; show", "show && fails", "(show)",
		"show *", "show s?ow", "show [s]how", "show {a,b}", "show ~", "show a=~", `show a\ b`, `show "a\"b\$"`, `show $'a\tb'`, `show $"a"`,
		"show $odd", `show "$empty"`, `show "$HOME"`, `show "${odd%c}"`, `show "$#" "$1"`, `show "$(echo a)"`, "show `echo a`", "show $((1+1))",
		"show a\rb", "show \xff", "show <plain", "show >/dev/stderr", "show >>" + out, "fails 2>" + out, "fails 2>&1", "show <<<a", "show <" + in + "x",
		"echo -e 'a\\tb'", "printf %q 'a b'", "pwd",
	} {
		compare(line, true)
	}
	for _, variable := range []string{"BASH_FUNC_first%%=() { echo a function; }", "BASH_ENV=./rc", "SHELLOPTS=noexec", "PATH=~/.:" + dir + "/bin"} {
		compare("first", true, variable)
	}
	for name := range strings.FieldsSeq(string(must(exec.Command("bash", "-c", "compgen -b").Output()))) {
		if !slices.Contains(builtins, name) {
			t.Errorf("a shipped file named %s would be run in the place of bash's own command", name)
		}
	}
}
