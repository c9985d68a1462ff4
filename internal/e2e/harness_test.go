package e2e

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mrmini/mrmini/internal/testutil/browsertest"
)

// patience bounds every wait. Only a test that is failing reaches it.
const patience = 3 * time.Minute

var (
	moduleRoot string // of the checkout
	binDir     string // holds what the tests build
	mrminiPath string // the binary under test
)

func TestMain(m *testing.M) {
	code, err := runTests(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func runTests(m *testing.M) (code int, err error) {
	if err := parseFlags(); err != nil {
		return 0, err
	}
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

// parseFlags runs more tests at once than there are cores, since they mostly wait. Under
// -short it leaves out exactly the tests that "make test-full" picks by their names.
func parseFlags() error {
	if err := flag.Set("test.parallel", fmt.Sprint(3*runtime.GOMAXPROCS(0))); err != nil {
		return err
	}
	if flag.Parse(); !testing.Short() {
		return nil
	}
	skipped := "^TestSlow"
	if given := flag.Lookup("test.skip").Value.String(); given != "" {
		skipped += "|" + given
	}
	return flag.Set("test.skip", skipped)
}

// "make test-full" would not run what a test left out under -short by itself.
func TestOnlyItsNameMakesATestSlow(t *testing.T) {
	files, err := filepath.Glob("*_test.go")
	check(t, err)
	for _, file := range files {
		source, err := os.ReadFile(file)
		check(t, err)
		if file != "harness_test.go" && bytes.Contains(source, []byte("testing.Short")) {
			t.Errorf("%s asks for -short; put the slow part in a test whose name begins with TestSlow", file)
		}
	}
}

// openBrowser is only for slow tests.
func openBrowser(t *testing.T) *browsertest.Tab {
	t.Helper()
	if testing.Short() {
		t.Fatal("the name of a test with a browser must begin with TestSlow")
	}
	return browsertest.Start(t)
}

// raceDetector reports whether the tests, and so all that they build, have it.
func raceDetector() bool {
	build, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// goBuild gives the compiler no flag that "go test" did not, so that both share a cache.
func goBuild(pkg, output string) error {
	race := fmt.Sprint("-race=", raceDetector())
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", race, "-o", output, pkg)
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
	// A condition may start a process, so it is tried less often as the wait goes on.
	for began := time.Now(); !condition(); {
		select {
		case <-time.After(min(10*time.Millisecond+time.Since(began)/4, 500*time.Millisecond)):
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
