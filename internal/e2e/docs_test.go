package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

// It runs alone, since the search for the failed job's record has a time limit.
func TestSlowDocsTutorial(t *testing.T) {
	s := newSandbox(t)
	// The interpreter itself starts much sooner than a version manager's shim.
	s.env = append(s.env, "PATH="+filepath.Dir(pythonInterpreter(t))+":"+os.Getenv("PATH"))
	s.runPage(runnablePage{
		path:    "docs/tutorial.md",
		workDir: "/tmp/tutorial",
		varies: []string{
			`running \d+`, // a pid
			`on tracker-[13]`,
			`map \d+`,
			`it has .*`, // the work of the killed tracker
			`^retries .*`,
		},
	})
}

func TestSlowDocsCookbook(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.env = append(s.env, "PATH="+filepath.Dir(pythonInterpreter(t))+":"+os.Getenv("PATH"))
	s.runPage(runnablePage{path: "docs/cookbook.md", workDir: "/tmp/cookbook"})
}

func TestSlowDocsFaultToleranceRecipes(t *testing.T) {
	t.Parallel()
	newSandbox(t).runPage(runnablePage{path: "docs/fault-tolerance.md", workDir: "/tmp/faults"})
}

func TestDocsOutputMatching(t *testing.T) {
	for _, test := range []struct {
		shown, printed string
		want           bool
	}{
		{"be  2\n", "be\t2\n", true},
		{"be 2\n", "be 3\n", false},
		{"a\n", "a\nan error\n", false},
		{"a\nb\n", "b\na\n", false},
		{"a\n...\nd\n", "a\nb\nc\nd\n", true},
		{"a\n...\nd\n", "a\nd\n", true},
		{"a ... d\n", "a b c d\n", true},
		{"a ... d\n", "a b\nc d\n", false},
		{"a.c\n", "abc\n", false},
		{"SUCCEEDED in 52ms\n", "   2.0s  map 0% (0/1)  reduce 0% (0/1)\nSUCCEEDED in 2.4s\n", true},
		{"SUCCEEDED in 52ms\n", "FAILED in 52ms\n", false},
	} {
		got := runnablePage{}.shows(test.shown, test.printed)
		if got != test.want {
			t.Errorf("shows(%q, %q) = %v, want %v", test.shown, test.printed, got, test.want)
		}
	}
}
