package commit

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// oldOutputOnDisk makes "out" in a new working directory, and returns its path.
func oldOutputOnDisk(t *testing.T) string {
	dir := t.TempDir()
	t.Chdir(dir)
	must(t, os.MkdirAll("out/day=1", 0o755))
	for _, name := range []string{"out/_SUCCESS", "out/part-00000", "out/day=1/part-00000"} {
		must(t, os.WriteFile(name, nil, 0o644))
	}
	return filepath.Join(dir, "out")
}

func overwriterOf(t *testing.T, output string) Committer {
	job := newJob(output)
	job.Spec.Settings = map[string][]byte{"mrmini.output.overwrite": []byte("true")}
	committer, err := For(storage.New(nil, nil), job)
	must(t, err)
	return committer
}

// overwriteOnDisk calls meanwhile between staging and publishing.
func overwriteOnDisk(t *testing.T, output string, meanwhile func()) error {
	committer := overwriterOf(t, output)
	must(t, committer.Prepare(t.Context()))
	winner := stage(t, committer, "r0", "part-00000", "new", "part-00001", "new", "day=1/part-00000", "new")
	meanwhile()
	return errors.Join(committer.Publish(t.Context(), []*pb.Attempt{winner}), committer.CleanUp(t.Context()))
}

func checkModes(t *testing.T, want map[string]fs.FileMode) {
	t.Helper()
	for path, mode := range want {
		stat, err := os.Stat(path)
		must(t, err)
		if got := stat.Mode() &^ fs.ModeDir; got != mode {
			t.Errorf("%s has the mode %v, want %v", path, got, mode)
		}
	}
}

func TestADeposedJobTrackerPreparesNothingOnDisk(t *testing.T) {
	deposed := overwriterOf(t, oldOutputOnDisk(t)).Fenced(func(context.Context) error { return errors.New("deposed") })
	if err := deposed.Prepare(t.Context()); !errors.Is(err, storage.ErrUnavailable) {
		t.Errorf("got %v, want the step held up", err)
	}
	if present, _ := os.ReadDir("."); len(present) != 1 {
		t.Errorf("found %v, want only the old output", present)
	}
}

func TestOverwriteKeepsModes(t *testing.T) {
	output := oldOutputOnDisk(t)
	const late = 0o710 | fs.ModeSetgid | fs.ModeSticky
	must(t, errors.Join(os.Chmod("out/part-00000", 0o600), os.Chmod("out/day=1", 0o700)))
	must(t, overwriteOnDisk(t, output, func() {
		checkModes(t, map[string]fs.FileMode{".mrmini-job_1_0001": 0o700})
		must(t, os.Chmod("out", late))
	}))
	checkModes(t, map[string]fs.FileMode{
		"out": late, "out/part-00000": 0o600, "out/part-00001": 0o600, "out/day=1": 0o700, "out/day=1/part-00000": 0o644,
	})
	manifest, err := ReadManifest(t.Context(), storage.New(nil, nil), output)
	must(t, err)
	for _, published := range manifest.Files {
		if file, _ := storage.StatLocal("out/" + string(published.Name)); !published.Describes(file) {
			t.Errorf("%s changed after the manifest was written", published.Name)
		}
	}
}

func TestOverwriteKeepsOwnerAndGroup(t *testing.T) {
	output := oldOutputOnDisk(t)
	if err := os.Chown("out", 1234, 5678); err != nil {
		t.Skipf("needs to give files away: %v", err)
	}
	must(t, os.Chmod("out", 0o750|fs.ModeSetgid))
	must(t, overwriteOnDisk(t, output, func() {}))
	for path, owner := range map[string]uint32{"out": 1234, "out/part-00001": 0, "out/day=1/part-00000": 0} {
		var stat unix.Stat_t
		must(t, unix.Stat(path, &stat))
		if stat.Uid != owner || stat.Gid != 5678 {
			t.Errorf("%s belongs to %d:%d, want %d:5678", path, stat.Uid, stat.Gid, owner)
		}
	}
}

// aclFor returns user::rwx,user:USER:r-x,group::---,mask::r-x,other::--- as Linux stores it.
func aclFor(user uint32) []byte {
	const noID = 1<<32 - 1
	acl := binary.LittleEndian.AppendUint32(nil, 2)
	for _, entry := range [][3]uint32{{1, 7, noID}, {2, 5, user}, {4, 0, noID}, {0x10, 5, noID}, {0x20, 0, noID}} {
		acl = binary.LittleEndian.AppendUint32(acl, entry[0]|entry[1]<<16)
		acl = binary.LittleEndian.AppendUint32(acl, entry[2])
	}
	return acl
}

func TestOverwriteKeepsACLsAndGainsNone(t *testing.T) {
	const access, inherited = "system.posix_acl_access", "system.posix_acl_default"
	output := oldOutputOnDisk(t)
	if err := unix.Setxattr("out", access, aclFor(1234), 0); err != nil {
		t.Skipf("needs ACLs: %v", err)
	}
	must(t, unix.Setxattr(".", inherited, aclFor(666), 0))
	must(t, overwriteOnDisk(t, output, func() {}))
	got := make([]byte, 100)
	if n, err := unix.Getxattr("out", access, got); err != nil || string(got[:n]) != string(aclFor(1234)) {
		t.Errorf("the output's ACL is %x, %v; want %x", got, err, aclFor(1234))
	}
	for path, name := range map[string]string{"out": inherited, "out/part-00000": access} {
		if _, err := unix.Getxattr(path, name, got); !errors.Is(err, unix.ENODATA) {
			t.Errorf("%s has gained a %s from the output's parent: %v", path, name, err)
		}
	}
}

// inOwnNamespaces runs the test again with user and mount namespaces of its own, and
// reports whether this is that run. There it is root, and has one user and one group.
func inOwnNamespaces(t *testing.T) bool {
	const mark = "COMMIT_TEST_IN_NAMESPACES"
	if os.Getenv(mark) != "" {
		return true
	}
	var output strings.Builder
	again := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
	again.Env, again.Stdout, again.Stderr = append(os.Environ(), mark+"=1"), &output, &output
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if err := again.Start(); err != nil {
		t.Skipf("needs user and mount namespaces: %v", err)
	}
	if err := again.Wait(); err != nil {
		t.Errorf("%v:\n%s", err, &output)
	}
	return false
}

func TestOverwriteFailsSoonerThanChangeAGroupThatMatters(t *testing.T) {
	if os.Getenv("OLD_OUTPUT") == "" {
		t.Setenv("OLD_OUTPUT", oldOutputOnDisk(t))
		if err := errors.Join(os.Chown("out", -1, 5678), os.Chmod("out", 0o750)); err != nil {
			t.Skipf("needs to give files away: %v", err)
		}
	}
	if !inOwnNamespaces(t) {
		return
	}
	err := overwriterOf(t, os.Getenv("OLD_OUTPUT")).Prepare(t.Context())
	if err == nil || !strings.Contains(err.Error(), "cannot give files to group") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func bind(t *testing.T, from, to string) {
	must(t, os.MkdirAll(to, 0o755))
	target, err := os.Open(to)
	must(t, err)
	must(t, unix.Mount(from, to, "", unix.MS_BIND, ""))
	t.Cleanup(func() { // By then it may have moved.
		path, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", target.Fd()))
		must(t, errors.Join(unix.Unmount(path, unix.MNT_DETACH), target.Close()))
	})
}

func TestOverwriteKnowsANeededFileByAnyPath(t *testing.T) {
	if !inOwnNamespaces(t) {
		return
	}
	output := oldOutputOnDisk(t)
	bind(t, "out", "whole")
	bind(t, "out/day=1", "day")
	must(t, errors.Join(os.WriteFile("other", nil, 0o644), os.Link("out/part-00000", "hard"),
		os.Symlink("../other", "out/exit"), os.Symlink("out/exit", "through"), os.Symlink("loop", "loop")))
	for name, lost := range map[string]bool{
		"whole/part-00000": true, "day/part-00000": true, "through": true, "out": true,
		"other": false, "hard": false, "loop": false, "out2": false,
	} {
		input := storage.Info{Path: filepath.Join(filepath.Dir(output), name)}
		err := CheckReplaceable(t.Context(), storage.New(nil, nil), output, []storage.Info{input})
		if errors.Is(err, ErrNotReplaceable) != lost {
			t.Errorf("with the input %s: got %v, want a refusal: %t", name, err, lost)
		}
	}
}

func TestOverwriteNeverEmptiesAMount(t *testing.T) {
	if !inOwnNamespaces(t) {
		return
	}
	output := oldOutputOnDisk(t)
	must(t, errors.Join(os.Mkdir("disk", 0o755), os.WriteFile("disk/thesis", nil, 0o644)))
	err := overwriteOnDisk(t, output, func() { bind(t, "disk", "out/day=1/mounted") })
	if !errors.Is(err, ErrNotReplaceable) {
		t.Errorf("with a mount in the output got %v, want %v", err, ErrNotReplaceable)
	}
	bind(t, "disk", ".mrmini-job_1_0001/replaced/mounted") // as if it came just after the last look
	if err := overwriterOf(t, output).CleanUp(t.Context()); !errors.Is(err, unix.EBUSY) {
		t.Errorf("cleaning up around a mount gave %v, want %v", err, unix.EBUSY)
	}
	_, err = os.Stat("disk/thesis")
	must(t, err)
}
