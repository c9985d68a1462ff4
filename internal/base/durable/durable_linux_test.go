package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
)

func TestSyncDirAcceptsAFileSystemThatCannotSync(t *testing.T) {
	dir, err := os.Open("/proc")
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) {
		t.Skipf("this kernel answers a sync of /proc with %v", err)
	}
	if err := SyncDir("/proc"); err != nil {
		t.Error(err)
	}
}

func TestSyncDirAcceptsADropBox(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.Chmod(".", 0o755), os.Mkdir("box", 0o700), os.Chmod("box", 0o333)); err != nil {
		t.Fatal(err)
	}
	// Root may open anything, so this thread becomes nobody, and ends with the test.
	const nobody = 65534
	runtime.LockOSThread()
	user := os.Geteuid()
	_ = syscall.Setfsuid(nobody) // Only root needs it, and only root may.
	defer func() { _, _ = syscall.Setfsuid(user), os.Chmod("box", 0o700) }()

	if _, err := os.ReadDir("box"); !errors.Is(err, fs.ErrPermission) {
		t.Fatalf("listing the drop box gives %v", err)
	}
	if err := SyncDir("box"); err != nil {
		t.Error(err)
	}
}

func TestSyncDirReportsOtherErrors(t *testing.T) {
	if err := SyncDir(filepath.Join(t.TempDir(), "missing")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want ErrNotExist", err)
	}
}
