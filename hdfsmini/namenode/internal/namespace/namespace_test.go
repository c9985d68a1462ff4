package namespace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/testutil/proptest"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string) *Namespace {
	ns, err := Open(path)
	check(t, err)
	ns.db.NoSync = true
	t.Cleanup(func() { check(t, ns.Close()) })
	return ns
}

func touch(tx Tx, name string) error {
	upload, err := tx.Create(name, false, 512, 1)
	if err == nil {
		_, _, err = tx.Complete(upload.GetId(), 0, name, false)
	}
	return err
}

func (t Tx) paths() (paths []string, err error) {
	err = t.walk("/", root(), func(name string, s slot) error {
		paths = append(paths, fmt.Sprint(name, " ", s.entry.GetDirectory()))
		return nil
	})
	return paths, err
}

// The local file system is the model.
func TestChangesAgreeWithALocalDirectory(t *testing.T) {
	ns, model, random := open(t, filepath.Join(t.TempDir(), "db")), t.TempDir(), proptest.Random(0)
	randomPath := func() (name string) {
		for range 1 + random.IntN(3) {
			name += []string{"/a", "/ab", "/b"}[random.IntN(3)]
		}
		return name
	}
	for step := range 2000 {
		name, other := randomPath(), randomPath()
		var modelErr error
		err := ns.Update(0, func(tx Tx) (err error) {
			switch random.IntN(7) {
			case 0, 1:
				modelErr, err = os.MkdirAll(model+name, 0o700), tx.MkdirAll(name)
			case 2, 3:
				if _, modelErr = os.Stat(model + other); modelErr == nil {
					modelErr = fs.ErrExist
				} else {
					modelErr = os.Rename(model+name, model+other)
				}
				err = tx.Rename(name, other)
			case 4:
				var file *os.File
				if file, modelErr = os.OpenFile(model+name, os.O_CREATE|os.O_EXCL, 0o600); modelErr == nil {
					file.Close()
				}
				err = touch(tx, name)
			case 5:
				modelErr = os.Remove(model + name)
				_, err = tx.Remove(name, false)
			default:
				_ = os.RemoveAll(model + name) // Below a file it fails, with nothing to remove.
				_, err = tx.Remove(name, true)
			}
			return err
		})
		if _, refusal := status.FromError(err); !refusal || (err == nil) != (modelErr == nil) {
			t.Fatalf("step %d, %s and %s: got error %v, and the model %v", step, name, other, err, modelErr)
		}
		var got, want []string
		check(t, ns.View(func(tx Tx) (err error) { got, err = tx.paths(); return err }))
		check(t, fs.WalkDir(os.DirFS(model), ".", func(name string, entry fs.DirEntry, err error) error {
			want = append(want, fmt.Sprint(filepath.Join("/", name), " ", entry.IsDir()))
			return err
		}))
		if !slices.Equal(got, want) {
			t.Fatalf("step %d: got %q, want %q", step, got, want)
		}
	}
}

func TestALargeDirectoryIsRenamedInAFewPagesAndRemovedWhole(t *testing.T) {
	const files = 5500
	ns := open(t, filepath.Join(t.TempDir(), "db"))
	check(t, ns.Update(0, func(tx Tx) error {
		err := tx.MkdirAll("/dir")
		for i := range files {
			err = errors.Join(err, touch(tx, fmt.Sprintf("/dir/%05d", i)))
		}
		return err
	}))
	before := ns.db.Stats().TxStats
	check(t, ns.Update(1, func(tx Tx) error { return tx.Rename("/dir", "/moved") }))
	if after := ns.db.Stats().TxStats; after.GetPageCount()-before.GetPageCount() > 10 {
		t.Errorf("the rename wrote %d pages", after.GetPageCount()-before.GetPageCount())
	}
	check(t, ns.Update(2, func(tx Tx) error {
		removed, err := tx.Remove("/moved", true)
		if len(removed) != files {
			t.Errorf("got %d files removed, want %d", len(removed), files)
		}
		return err
	}))
	check(t, ns.db.DB.View(func(tx *bolt.Tx) error {
		if left := tx.Bucket(entriesBucket).Stats().KeyN; left != 0 {
			t.Errorf("%d records are left", left)
		}
		return nil
	}))
}

func TestARenamePushesNoPathPastTheLimit(t *testing.T) {
	ns := open(t, filepath.Join(t.TempDir(), "db"))
	below := "/sub/" + strings.Repeat("x", 4096-len("/ab/sub/"))
	check(t, ns.Update(0, func(tx Tx) error { return errors.Join(tx.MkdirAll("/a"+below), tx.Rename("/a", "/ab")) }))
	if err := ns.Update(0, func(tx Tx) error { return tx.Rename("/ab", "/abc") }); status.Code(err) != codes.InvalidArgument {
		t.Errorf("got %v, want a refusal", err)
	}
	check(t, ns.View(func(tx Tx) error {
		_, err := tx.Stat("/ab" + below)
		return err
	}))
}

func TestReceiptsUploadsAndTheClusterIDOutlastARestart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	ns := open(t, path)
	check(t, ns.Update(1, func(Tx) error { return nil }))
	check(t, ns.Update(2, func(tx Tx) error {
		_, err := tx.Create("/f", false, 512, 1)
		return err
	}))
	check(t, ns.db.DB.Update(func(tx *bolt.Tx) error { return tx.Bucket(receiptsBucket).SetSequence(keptReceipts) }))
	check(t, ns.Update(3, func(Tx) error { return nil }))
	if ns.Update(4, func(tx Tx) error { return errors.Join(tx.MkdirAll("/d"), tx.Rename("/d", "/d/e")) }) == nil {
		t.Error("a directory moved into itself")
	}
	check(t, ns.Close())
	again := open(t, path)
	for _, n := range []*Namespace{ns, again} {
		if got, want := []bool{n.Done(1), n.Done(2), n.Done(3), n.Done(4)}, []bool{false, true, true, false}; !slices.Equal(got, want) {
			t.Errorf("got receipts %v, want %v", got, want)
		}
	}
	check(t, again.View(func(tx Tx) error {
		uploads := 0
		err := tx.Uploads(func(*hdfspb.Entry) { uploads++ })
		if _, missing := tx.Stat("/d"); uploads != 1 || missing == nil || again.Cluster() != ns.Cluster() {
			t.Errorf("got %d uploads, /d: %v, and clusters %s and %s", uploads, missing, ns.Cluster(), again.Cluster())
		}
		return err
	}))
}
