package boltfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	bolt "go.etcd.io/bbolt"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

const records = 300

var (
	testBucket = []byte("records")
	testFormat = Format{Owner: "Tester", Version: 2, Remedy: "mend it", Init: func(tx *Tx) error {
		bucket, err := tx.CreateBucket(testBucket)
		for i := 0; i < records && err == nil; i++ {
			err = Put(bucket, fmt.Appendf(nil, "key %03d", i), wrapperspb.String(fmt.Sprint("the value of record ", i)))
		}
		return err
	}}
)

func newFile(t *testing.T) (string, *File) {
	path := filepath.Join(t.TempDir(), "test.db")
	db, err := Open(path, testFormat)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return path, db
}

func checkRefused(t *testing.T, path string, format Format, want string) {
	t.Helper()
	if _, err := Open(path, format); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
		t.Errorf("got error %v, want one with the path and %q", err, want)
	}
}

func TestSecondOwnerAndOtherFormatsAreRefused(t *testing.T) {
	path, db := newFile(t)
	checkRefused(t, path, testFormat, "another Tester runs on this directory")
	db.Close()
	checkRefused(t, path, Format{Owner: "Tester", Version: 1}, "format version 2")
	checkRefused(t, path, Format{Owner: "Other", Version: 2}, "no Other format version")
}

func TestDamageIsAnErrorOrHarmless(t *testing.T) {
	path, db := newFile(t)
	db.Close()
	whole, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	damaged := map[string][]byte{"empty": {}, "text": []byte(strings.Repeat("not a database\n", 3000))}
	page := os.Getpagesize()
	damaged["cut at a header"] = whole[:4096]
	// The first two pages are bbolt's own pair of checksummed headers.
	for at := 2 * page; at < len(whole); at += page {
		damaged[fmt.Sprint("cut at ", at)] = whole[:at]
		for _, fill := range []string{"\x00", "\xa5"} {
			damaged[fmt.Sprintf("page at %d filled with %q", at, fill)] = []byte(string(whole[:at]) + strings.Repeat(fill, page) + string(whole[at+page:]))
		}
	}
	damaged["value changed"] = []byte(strings.Replace(string(whole), "record 123", "record 321", 1))
	damaged["key changed"] = []byte(strings.Replace(string(whole), "key 123", "key 12z", 1))
	for name, content := range damaged {
		path := filepath.Join(t.TempDir(), "damaged.db")
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		db, err := Open(path, testFormat)
		if err != nil {
			want := "is damaged"
			if strings.HasPrefix(name, "cut at") {
				want = fmt.Sprintf("is damaged: it is cut short, at %d ", len(content))
			}
			text := err.Error()
			if !strings.Contains(text, want) || !strings.HasSuffix(text, "; mend it") ||
				strings.Contains(text, "runtime error") {
				t.Errorf("%s: got error %v, want one with %q and the remedy", name, err, want)
			}
			continue
		}
		checkEveryRecord(t, name, db) // the page was not in use
		db.Close()
	}
}

// bbolt returns the bare errno of flock and mmap.
func TestARefusalByTheSystemIsNotDamage(t *testing.T) {
	for _, errno := range []syscall.Errno{syscall.ENOLCK, syscall.ENOMEM, syscall.ENODEV, syscall.EINVAL} {
		err := explainOpen(errno)
		if errors.Is(err, ErrDamaged) || !errors.Is(err, errno) || !strings.Contains(err.Error(), "keep the file") {
			t.Errorf("%v is explained as %v", errno, err)
		}
	}
}

func checkEveryRecord(t *testing.T, name string, db *File) {
	_ = db.DB.View(func(tx *bolt.Tx) error {
		for i := range records {
			key, got := fmt.Appendf(nil, "key %03d", i), &wrapperspb.StringValue{}
			if err := Decode(key, tx.Bucket(testBucket).Get(key), got); err != nil || got.Value != fmt.Sprint("the value of record ", i) {
				t.Fatalf("%s: the file opened, and %s is %q (%v)", name, key, got.Value, err)
			}
		}
		return nil
	})
}
