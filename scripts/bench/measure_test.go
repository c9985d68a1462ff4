package main

import "testing"

func TestOutputsThatDifferAreRefused(t *testing.T) {
	writing := func(script string) contender { return contender{timed: `mkdir "$out"; cd "$out"; ` + script} }
	for _, c := range []struct {
		agree        agreement
		first, rival string
		wantOK       bool
	}{
		{sameBytes, `printf 'a\nb\n' >part-0`, `echo a >part-0; echo b >part-1`, true},
		{sameBytes, `printf 'a\nb\n' >part-0`, `printf 'b\na\n' >part-0`, false},
		{sameLines, `printf 'a\nb\n' >part-0`, `printf 'b\na\n' >part-0`, true},
		{sameLines, `printf 'a\nb\n' >part-0`, `printf 'a\nc\n' >part-0`, false},
		{sameLines, `printf 'a\nb\n' >part-0`, `printf 'a\nb\nb\n' >part-0`, false},
		{sameLines, `true`, `true`, false},
		{sameAsInput, `printf '1\n0\n' >part-0`, `cp "$in"/* .`, true},
		{sameAsInput, `echo 0 >part-0`, `echo 0 >part-0`, false},
	} {
		b := &bench{dir: t.TempDir(), work: t.TempDir(), runs: 1, scale: 1}
		r := row{data: numbers(2), agree: c.agree, contenders: []contender{writing(c.first), writing(c.rival)}}
		if err := b.measure(t.Context(), r); (err == nil) != c.wantOK {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestMissedTargetsAreCounted(t *testing.T) {
	b, first, own := &bench{}, []sample{{seconds: 1}}, []sample{{seconds: 2}}
	for _, c := range []contender{{}, {speed: 2}, {limit: 2}, {speed: 3}, {limit: 1}} {
		b.report(c, own, first, true)
	}
	if b.missed != 2 {
		t.Errorf("got %d missed, want 2", b.missed)
	}
}
