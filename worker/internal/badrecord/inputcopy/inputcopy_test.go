package inputcopy

import (
	"bytes"
	"slices"
	"testing"
)

// FuzzAnySpanReadsBack copies the lines of text as items, and their fields as pairs.
func FuzzAnySpanReadsBack(f *testing.F) {
	f.Add([]byte("a b\n\nc\nd  e"), uint8(1), uint8(4))
	f.Add(bytes.Repeat([]byte("x"), 2*bufferSize), uint8(0), uint8(1))
	f.Fuzz(func(t *testing.T, text []byte, a, b uint8) {
		s, err := Create(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		lines := bytes.Split(text, []byte("\n"))
		from, to := min(int(min(a, b)), len(lines)), min(int(max(a, b)), len(lines))
		var want []string
		for i, line := range lines {
			for field := range bytes.SplitSeq(line, []byte(" ")) {
				if s.Add(field[:len(field)/3], field); from <= i && i < to {
					want = append(want, string(field[:len(field)/3])+"\n"+string(field))
				}
			}
			s.EndItem()
		}
		if err := s.Flush(); err != nil {
			t.Fatal(err)
		}
		span, err := s.Span(int64(from), int64(to))
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		r := NewReader(s.Data, span, &Span{}, span)
		var got []string
		for r.Next() {
			got = append(got, string(r.Key())+"\n"+string(r.Value()))
		}
		if want = slices.Concat(want, want); r.Err() != nil || !slices.Equal(got, want) {
			t.Errorf("got %.50q, %v; want %.50q", got, r.Err(), want)
		}
	})
}

func TestATruncatedCopyIsAnError(t *testing.T) {
	s, err := Create(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	s.Add([]byte("key"), []byte("value"))
	s.EndItem()
	if err := s.Flush(); err != nil {
		t.Fatal(err)
	}
	span, _ := s.Span(0, 1)
	for size := span.End - 1; size >= 0; size-- {
		if err := s.Data.Truncate(size); err != nil {
			t.Fatal(err)
		}
		if r := NewReader(s.Data, span); r.Next() || r.Err() == nil {
			t.Errorf("%d bytes read as a whole spool", size)
		}
	}
}
