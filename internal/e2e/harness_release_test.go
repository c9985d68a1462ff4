package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// release is the commit whose programs and stored data must keep working.
const release = "9d7d3decb8bf63000eaae1033222a449333f60dd"

// releasedBinary returns the mrmini of the release. To have a sandbox run it, put
// it in the sandbox's mrmini field.
func releasedBinary(t testing.TB) string {
	t.Helper()
	return releasedJob(t, "./cmd/mrmini")
}

var releasedBuilds sync.Map // package to func() (string, error)

// releasedJob is buildJob for a main package of the release's tree, such as
// fragileJob. So the binary holds the release's worker engine.
//
// It skips the test under -short, and in a checkout that lacks the commit.
func releasedJob(t testing.TB, pkg string) string {
	t.Helper()
	onlyInFullRun(t)
	if output, err := git("cat-file", "-e", release).CombinedOutput(); err != nil {
		t.Skipf("needs commit %s, which a shallow clone or an export lacks: %v %s", release, err, output)
	}
	build, _ := releasedBuilds.LoadOrStore(pkg, sync.OnceValues(func() (string, error) { return buildReleased(pkg) }))
	path, err := build.(func() (string, error))()
	check(t, err)
	return path
}

// buildReleased builds as a user did, without the race detector: a race in the
// release could not be mended.
func buildReleased(pkg string) (string, error) {
	sources, err := releasedSources()
	if err != nil {
		return "", err
	}
	path := filepath.Join(binDir, "released", pkg)
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-race=false", "-o", path, pkg)
	cmd.Dir, cmd.Env = sources, append(os.Environ(), "CGO_ENABLED=0")
	return path, runQuietly(cmd)
}

// releasedSources unpacks the release's tree, and returns its directory.
var releasedSources = sync.OnceValues(func() (string, error) {
	const name = "released-sources"
	archive := filepath.Join(binDir, name+".tar")
	if err := runQuietly(git("archive", "--prefix", name+"/", "--output", archive, release)); err != nil {
		return "", err
	}
	return filepath.Join(binDir, name), runQuietly(exec.Command("tar", "-xf", archive, "-C", binDir))
})

func git(args ...string) *exec.Cmd {
	cmd := exec.Command("git", args...)
	cmd.Dir = moduleRoot
	return cmd
}

// runQuietly shows a command's output only if it fails.
func runQuietly(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}
