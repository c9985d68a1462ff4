package e2e

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"
)

// patience bounds every wait. Only a test that is failing reaches it.
const patience = 3 * time.Minute

var (
	moduleRoot string // of the checkout
	binDir     string // holds what the tests build
	mrminiPath string // the binary under test
)

func TestMain(m *testing.M) {
	flag.Parse()
	code, err := runTests(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func runTests(m *testing.M) (code int, err error) {
	if moduleRoot, err = filepath.Abs("../.."); err != nil {
		return 0, err
	}
	if binDir, err = os.MkdirTemp("", "mrmini-e2e-"); err != nil {
		return 0, err
	}
	defer os.RemoveAll(binDir)
	mrminiPath = filepath.Join(binDir, "mrmini")
	if err := goBuild("./cmd/mrmini", mrminiPath); err != nil {
		return 0, err
	}
	return m.Run(), nil
}

// raceDetector reports whether the tests, and so all that they build, have it.
func raceDetector() bool {
	build, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func goBuild(pkg, output string, flags ...string) error {
	usual := []string{"build", "-buildvcs=false", "-ldflags=-w", fmt.Sprint("-race=", raceDetector()), "-o", output}
	cmd := exec.Command("go", slices.Concat(usual, flags, []string{pkg})...)
	cmd.Dir = moduleRoot
	if text, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s: %w\n%s", pkg, err, text)
	}
	return nil
}

// noteSources makes the result that "go test" caches depend on the binary's
// sources. It sees the files that this process looks at, but not its children.
// Listing a directory covers the sizes and times of its files.
var noteSources = sync.OnceValue(func() error {
	return filepath.WalkDir(moduleRoot, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != moduleRoot && entry.Name()[0] == '.' {
			return filepath.SkipDir
		}
		return nil // a directory that cannot be read holds no sources
	})
})

var builtJobs sync.Map // package to func() (string, error)

// buildJob returns the binary of a main package, which is given from the
// module's root, as in "./internal/e2e/testdata/panics". It is built once.
func buildJob(t testing.TB, pkg string) string {
	t.Helper()
	build, _ := builtJobs.LoadOrStore(pkg, sync.OnceValues(func() (string, error) {
		path := filepath.Join(binDir, "jobs", pkg)
		return path, goBuild(pkg, path)
	}))
	path, err := build.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// onlyInFullRun leaves a slow test, or one that needs more than Go, to
// "make test-full".
func onlyInFullRun(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("runs without -short")
	}
}

// waitUntil polls a condition, and fails the test if it does not come true.
func waitUntil(t testing.TB, what string, condition func() bool) {
	t.Helper()
	if !eventually(t.Context(), condition) {
		t.Fatalf("waited %v until %s", patience, what)
	}
}

func eventually(ctx context.Context, condition func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for pause := 5 * time.Millisecond; !condition(); pause = min(2*pause, 100*time.Millisecond) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// check fails the test if a step of its own set-up did.
func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// embeddedAndOnCluster runs a test in each of the two ways to run a job.
func embeddedAndOnCluster(t *testing.T, test func(s *sandbox)) {
	t.Run("embedded", func(t *testing.T) { test(newSandbox(t)) })
	t.Run("on a cluster", func(t *testing.T) { test(startCluster(t, "--datanodes", "0").sandbox) })
}
