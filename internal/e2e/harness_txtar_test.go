package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestCommandLines runs each file of testdata/txtar in a sandbox of its own. Beside
// the commands of package testscript, such a file has:
//
//	[!] mrmini ARG...       run mrmini, which must exit with 0, or after "!" with 1
//	exits CODE ARG...       run mrmini, which must exit with CODE
//	cluster FLAG...         start a cluster, for the rest of the file
//	write FILE TEXT         create a file, with its directories
//	equal FILE TEXT         compare a file, or "stdout", with the text
//	output DIR TEXT         compare the joined parts of a complete output with the text
//
// FILE and TEXT may hold Go's escapes, such as \n and \xff.
func TestCommandLines(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:                "testdata/txtar",
		Setup:              setUpTxtar,
		RequireUniqueNames: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"mrmini":  txtarMrmini,
			"exits":   neverNegated(txtarExits),
			"cluster": neverNegated(txtarCluster),
			"write":   withText(txtarWrite),
			"equal":   withText(txtarEqual),
			"output":  withText(txtarOutput),
		},
	})
}

type sandboxKey struct{}

func setUpTxtar(env *testscript.Env) error {
	s := newSandbox(env.T().(testing.TB))
	s.dir = env.WorkDir
	env.Values[sandboxKey{}] = s
	env.Vars = append(env.Vars, s.env...)
	env.Setenv("PATH", binDir+":"+env.Getenv("PATH"))
	// The working directory holds only the test's own files.
	env.Setenv("TMPDIR", os.TempDir())
	return os.Remove(filepath.Join(env.WorkDir, ".tmp"))
}

func sandboxOf(ts *testscript.TestScript) *sandbox { return ts.Value(sandboxKey{}).(*sandbox) }

func neverNegated(command func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command takes no !")
		}
		command(ts, args)
	}
}

func withText(command func(ts *testscript.TestScript, name, text string)) func(*testscript.TestScript, bool, []string) {
	return neverNegated(func(ts *testscript.TestScript, args []string) {
		if len(args) != 2 {
			ts.Fatalf("want a name and a text, got %q", args)
		}
		command(ts, unescape(ts, args[0]), unescape(ts, args[1]))
	})
}

func unescape(ts *testscript.TestScript, escaped string) string {
	text, err := strconv.Unquote(`"` + strings.ReplaceAll(escaped, `"`, `\"`) + `"`)
	ts.Check(err)
	return text
}

func txtarMrmini(ts *testscript.TestScript, negated bool, args []string) {
	if negated {
		expectCode(ts, 1, args)
	} else {
		expectCode(ts, 0, args)
	}
}

func txtarExits(ts *testscript.TestScript, args []string) {
	code, err := strconv.Atoi(args[0])
	ts.Check(err)
	expectCode(ts, code, args[1:])
}

func expectCode(ts *testscript.TestScript, want int, args []string) {
	code, err := 0, ts.Exec(mrminiPath, args...)
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if code != want {
		ts.Fatalf("got exit code %d, want %d", code, want)
	}
}

func txtarCluster(ts *testscript.TestScript, flags []string) {
	ts.Setenv("MRMINI_CLUSTER", sandboxOf(ts).startCluster(flags...).clusterDir)
}

func txtarWrite(ts *testscript.TestScript, file, text string) { sandboxOf(ts).write(file, text) }

func txtarEqual(ts *testscript.TestScript, file, want string) {
	if got := ts.ReadFile(file); got != want {
		ts.Fatalf("%s holds %q, want %q", file, got, want)
	}
}

func txtarOutput(ts *testscript.TestScript, dir, want string) {
	if got := sandboxOf(ts).output(dir); got != want {
		ts.Fatalf("%s holds %q, want %q", dir, got, want)
	}
}
