package boltfile

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	bolt "go.etcd.io/bbolt"
)

func openEmpty(t *testing.T) *File {
	t.Helper()
	format := Format{Owner: "Tester", Version: 1, Init: func(*Tx) error { return nil }}
	file, err := Open(filepath.Join(t.TempDir(), "db"), format)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file
}

// dump lists a bucket's content with bbolt's own calls.
func dump(prefix string, bucket *bolt.Bucket) []string {
	lines := []string{fmt.Sprint(prefix, " #", bucket.Sequence())}
	_ = bucket.ForEach(func(key, value []byte) error {
		if value == nil {
			lines = append(lines, dump(prefix+"/"+string(key), bucket.Bucket(key))...)
		} else {
			lines = append(lines, fmt.Sprintf("%s/%s=%s", prefix, key, value))
		}
		return nil
	})
	return lines
}

func TestListedWritesRepeatAChange(t *testing.T) {
	leader, follower := openEmpty(t), openEmpty(t)
	through := leader.Through(func(writes []Write) error {
		repeat := func(tx *Tx) error {
			_, err := tx.Repeat(writes, 0)
			return err
		}
		return errors.Join(leader.Update(repeat), follower.Update(repeat))
	})
	err := through.Update(func(tx *Tx) error {
		top, _ := tx.CreateBucket([]byte("top"))
		kept, _ := top.CreateBucketIfNotExists([]byte("kept"))
		_, _ = top.CreateBucket([]byte("gone"))
		_, err := kept.NextSequence()
		return errors.Join(err, kept.Put([]byte("a"), []byte("1")), kept.Put([]byte("b"), []byte("2")),
			kept.Delete([]byte("a")), top.DeleteBucket([]byte("gone")))
	})
	if err != nil {
		t.Fatal(err)
	}
	refusal := errors.New("refused")
	err = through.Update(func(tx *Tx) error { return errors.Join(tx.DeleteBucket([]byte("top")), refusal) })
	if !errors.Is(err, refusal) {
		t.Fatalf("got %v, want the change's own error", err)
	}
	want := []string{"top #0", "top/kept #1", "top/kept/b=2"}
	for _, file := range []*File{leader, follower} {
		_ = file.DB.View(func(tx *bolt.Tx) error {
			if got := dump("top", tx.Bucket([]byte("top"))); !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
			return nil
		})
	}
}

func TestADigestFollowsEachWriteAndTellsContentsApart(t *testing.T) {
	file := openEmpty(t)
	a, ab := [][]byte{[]byte("a")}, [][]byte{[]byte("a"), []byte("b")}
	contents := map[Digest][]string{}
	for _, write := range []Write{
		{Op: OpCreateBucket, Key: []byte("a")},
		{Op: OpCreateBucket, Bucket: a, Key: []byte("b")},
		{Op: OpPut, Bucket: ab, Key: []byte("k"), Value: []byte("12")},
		{Op: OpPut, Bucket: ab, Key: []byte("k"), Value: []byte("13")},
		{Op: OpDelete, Bucket: ab, Key: []byte("k")},
		{Op: OpDelete, Bucket: ab, Key: []byte("absent")},
		{Op: OpPut, Bucket: ab, Key: []byte("k1"), Value: []byte("2")},
		{Op: OpNextSequence, Bucket: ab},
		{Op: OpFillPages, Bucket: ab},
		{Op: OpDeleteBucket, Bucket: a, Key: []byte("b")},
		{Op: OpPut, Bucket: a, Key: []byte("k"), Value: []byte("12")},
	} {
		var followed Digest
		err := file.Update(func(tx *Tx) (err error) {
			followed, err = tx.Repeat([]Write{write}, tx.Digest())
			return err
		})
		err = errors.Join(err, file.View(func(tx *Tx) error {
			content := dump("a", tx.inner.Bucket(a[0]))
			if followed != tx.Digest() {
				t.Errorf("after %v the digest is not that of the whole file", write)
			}
			if other, seen := contents[followed]; seen && !slices.Equal(other, content) {
				t.Errorf("%q and %q have one digest", other, content)
			}
			contents[followed] = content
			return nil
		}))
		if err != nil {
			t.Fatal(err)
		}
	}
}
