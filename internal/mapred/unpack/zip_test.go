package unpack

import (
	"archive/zip"
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"strings"
	"testing"
)

func TestBzip2Member(t *testing.T) {
	var stored bytes.Buffer
	w := zip.NewWriter(&stored)
	raw, err := w.CreateRaw(&zip.FileHeader{
		Name: "a", Method: zipBzip2, CRC32: crc32.ChecksumIEEE([]byte(twoLines)),
		CompressedSize64: uint64(len(shortStream)), UncompressedSize64: uint64(len(twoLines)),
	})
	if err != nil {
		t.Fatal(err)
	}
	_, err = io.WriteString(raw, shortStream)
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	archive, err := Open(io.NewSectionReader(bytes.NewReader(stored.Bytes()), 0, int64(stored.Len())), "f")
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	member, _ := archive.NextMember()
	content, err := member.Unpack()
	if err != nil {
		t.Fatal(err)
	}
	defer content.Close()
	if got, err := io.ReadAll(content); err != nil || string(got) != twoLines {
		t.Errorf("got %q, %v", got, err)
	}
}

// The entries are counted by their marks as they are read, so a comment can stand for many.
func TestZipOfTooManyMembersIsRefusedEarly(t *testing.T) {
	const marksInEach = 16_000
	var stored bytes.Buffer
	w := zip.NewWriter(&stored)
	for range 2 * maxZipMembers / marksInEach {
		if _, err := w.CreateRaw(&zip.FileHeader{Name: "a", Comment: strings.Repeat(zipEntryMark, marksInEach)}); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	_, err := Open(io.NewSectionReader(bytes.NewReader(stored.Bytes()), 0, int64(stored.Len())), "f")
	checkBad(t, err, "more than 1000000 members")
}
