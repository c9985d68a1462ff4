package main

import (
	"iter"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// invoke runs a command line in this process, for a user with no cluster.
func invoke(t *testing.T, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	t.Setenv("MRMINI_CLUSTER", "")
	var out, errs strings.Builder
	root := newRootCommand()
	root.SetArgs(append([]string{}, args...))
	root.SetOut(&out)
	root.SetErr(&errs)
	return execute(t.Context(), root), out.String(), errs.String()
}

// visibleCommands yields the commands that help lists, the root first.
func visibleCommands() iter.Seq[*cobra.Command] {
	return func(yield func(*cobra.Command) bool) {
		for queue := []*cobra.Command{newRootCommand()}; len(queue) > 0; queue = queue[1:] {
			if cmd := queue[0]; !cmd.Hidden {
				if !yield(cmd) {
					return
				}
				queue = append(queue, cmd.Commands()...)
			}
		}
	}
}

func TestEveryHelpEndsWithAnExample(t *testing.T) {
	for cmd := range visibleCommands() {
		path := cmd.CommandPath()
		code, help, _ := invoke(t, append(strings.Fields(path)[1:], "--help")...)
		_, example, _ := strings.Cut(help, "\nExample:\n")
		if code != 0 || !strings.Contains(example, path+" ") && !strings.Contains(example, path+"\n") {
			t.Errorf("%s --help: exit code %d, and no example of it in:\n%s", path, code, help)
		}
		for line := range strings.Lines(example) {
			if !strings.HasPrefix(line, "  ") && line != "\n" {
				t.Errorf("%s --help goes on after its example: %q", path, line)
			}
		}
	}
}

func TestDocsNameEveryCommand(t *testing.T) {
	docs, err := os.ReadFile("../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	for cmd := range visibleCommands() {
		name := strings.TrimPrefix(cmd.CommandPath(), "mrmini ")
		if !cmd.HasSubCommands() && !strings.Contains(string(docs), "`"+name) {
			t.Errorf("docs/commands.md lacks `%s`", name)
		}
	}
}

func TestExitCodes(t *testing.T) {
	for _, test := range []struct {
		args   string
		code   int
		stderr string
	}{
		{"version", 0, ""},
		{"cluster stop", 0, "nothing to stop"},
		{"cluster status", 1, "mrmini cluster start"},
		{"cluster kill tracker-1", 1, "no cluster"},
		{"config no-such-setting", 1, "no setting"},
		{"", 2, "Commands:"},
		{"cluster", 2, "Commands:"},
		{"clustr", 2, "did you mean cluster?"},
		{"cluster strt", 2, "did you mean start or stop?"},
		{"version extra", 2, "mrmini version --help"},
		{"version --bogus", 2, "--bogus"},
		{"cluster kill", 2, "mrmini cluster kill --help"},
		{"cluster start --trackers many", 2, "--trackers"},
		{"cluster start --trackers 100000", 2, "limit of 256"},
		{"cluster start --local-dirs 0", 2, "--local-dirs"},
		{"cluster start -D io.sort.mb=lots", 2, "io.sort.mb"},
		{"cluster start --hosts 127.0.0.1 --ssh false --datanodes 0", 2, "leave out --trackers and --datanodes"},
		{"cluster init", 2, "jobtracker"},
		{"cluster init --jobtracker 0.0.0.0:8021", 2, "one host"},
		{"cluster init --jobtracker master", 2, "HOST:PORT"},
		{"tasktracker --listen 0.0.0.0:8060", 2, "--advertise"},
		{"tasktracker --name ../up", 2, "--name"},
		{"datanode --log-level loud", 2, "--log-level"},
		{"completion tcsh", 2, "tcsh"},
	} {
		code, stdout, stderr := invoke(t, strings.Fields(test.args)...)
		if code != test.code || !strings.Contains(stderr, test.stderr) || code != 0 && stdout != "" {
			t.Errorf("mrmini %s: got exit code %d, stdout %q, stderr %q; want %d and %q on stderr", test.args, code, stdout, stderr, test.code, test.stderr)
		}
	}
}

func TestErrorsCannotDriveTheTerminal(t *testing.T) {
	_, _, stderr := invoke(t, "cluster", "status", "--cluster", "/nowhere/\x1b[2J")
	if want := `/nowhere/\x1b[2J`; !strings.Contains(stderr, want) {
		t.Errorf("got %q, want %q in it", stderr, want)
	}
}

func TestCompletionOffersSettings(t *testing.T) {
	_, stdout, _ := invoke(t, cobra.ShellCompRequestCmd, "cluster", "start", "-D", "io.")
	if want := "io.sort.mb=\t"; !strings.Contains(stdout, want) {
		t.Errorf("got %q, want %q in it", stdout, want)
	}
}
