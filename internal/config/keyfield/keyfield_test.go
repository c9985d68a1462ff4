package keyfield

import (
	"bytes"
	"cmp"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var tab = []byte("\t")

func mustParse(t *testing.T, options string) Specs {
	t.Helper()
	specs, err := Parse(options)
	if err != nil {
		t.Fatal(err)
	}
	return specs
}

func TestParseRefusesWhatHadoopIgnores(t *testing.T) {
	for _, options := range []string{"-k", "-k0", "-k1.0", "-K1,2", "-k1,", "-k1,2x", "-t,", "k1", `"-k1,1"`, "-k99999999999"} {
		if specs, err := Parse(options); err == nil {
			t.Errorf("Parse(%q) = %v, want an error", options, specs)
		}
	}
}

func TestCut(t *testing.T) {
	const absent = "(missing)"
	for _, test := range []struct{ options, key, want string }{
		{"-k2", "ab::cd::ef", "cd::ef"},
		{"-k 2,2", "ab::cd::ef", "cd"},
		{"-k1,2", "ab::cd::ef", "ab::cd"},
		{"-k1.2,2.1", "ab::cd::ef", "b::c"},
		{"-k1.2,1.5", "ab::cd::ef", "b::c"},
		{"-k2,9", "ab::cd::ef", "cd::ef"},
		{"-k3,3.9", "ab::cd::ef", "ef"},
		{"-k2,1", "ab::cd::ef", ""},
		{"-k2,2", "ab::::ef", ""},
		{"-k2,2", "ab::", absent},
		{"-k2", "ab", absent},
		{"-k1.3", "ab", absent},
		{"-r", "", absent},
	} {
		part, ok := mustParse(t, test.options)[0].cut([]byte(test.key), []byte("::"))
		got := string(part)
		if !ok {
			got = absent
		}
		if got != test.want {
			t.Errorf("%s of %q = %q, want %q", test.options, test.key, got, test.want)
		}
	}
}

func TestPartition(t *testing.T) {
	for _, test := range []struct {
		options, key string
		n, want      int
	}{
		{"-k1,1", "", 10, 0},
		{"-k1,1", "a\tignored", 10, 7},
		{"-k1,1", "hadoop", 10, 7},
		{"-k1,1", "é", 10, 0},
		{"-k1,1", "中文", 10, 2},
		{"-k1,1 -k9 -k2,2", "hel\tlo", 1 << 30, 99162322},
		{"", "hello", 1 << 30, 99162322},
		{"", "é", 1 << 30, 0xe9},
		{"", "😀", 1 << 30, 31*0xd83d + 0xde00},
	} {
		if got := mustParse(t, test.options).Partition([]byte(test.key), tab, test.n); got != test.want {
			t.Errorf("%q puts %q in partition %d of %d, want %d", test.options, test.key, got, test.n, test.want)
		}
	}
}

func TestOrder(t *testing.T) {
	long := strings.Repeat("9", 254)
	for options, want := range map[string][]string{
		"-n":               {"", "-9" + long, "-" + long, "-10", "-9.5", "-9", "-.5", "word", ".05", "0.5", "1e9", "002", "10", long, "1" + long, "10" + long},
		"-r":               {"b", "a\x02", "a\x01", "a\x00\x00", "a\x00", "a", ""},
		"-k1,1 -k2,2nr":    {"a\t10", "a\t9", "a\t-1", "a", "a\x00\t99", "b\t5"},
		"-rn -k1,1 -k2,2r": {"10\ta", "9\t9", "9\t10"},
	} {
		specs := mustParse(t, options)
		got := slices.Clone(want)
		slices.Reverse(got)
		slices.SortStableFunc(got, func(a, b string) int { return compareEncoded(specs, []byte(a), []byte(b)) })
		if !slices.Equal(got, want) {
			t.Errorf("%s sorts as %q, want %q", options, got, want)
		}
	}
}

func compareEncoded(specs Specs, a, b []byte) int {
	return bytes.Compare(specs.AppendSortKey(nil, a, tab), specs.AppendSortKey(nil, b, tab))
}

// FuzzSortKey holds the encoding to a direct comparison.
func FuzzSortKey(f *testing.F) {
	f.Add("-k1,1 -k2,2nr", []byte("a\t1.50"), []byte("a\t01.5x"))
	f.Add("-n", []byte("-0.0"), []byte("0"))
	f.Add("-k1,1r -k2", []byte("a\x00\tb"), []byte("a\t\x01"))
	f.Add("-k2.2n,3.1 -r -k1", []byte("\tx-12.5"), []byte("\ty-12"))
	f.Fuzz(func(t *testing.T, options string, a, b []byte) {
		specs, err := Parse(options)
		if err != nil {
			return
		}
		want := 0
		for _, s := range specs {
			want = cmp.Or(want, compareDirectly(s, a, b))
		}
		if got := compareEncoded(specs, a, b); got != want {
			t.Errorf("%s compares %q and %q as %d, want %d", options, a, b, got, want)
		}
	})
}

func compareDirectly(s spec, a, b []byte) int {
	if s.reverse {
		a, b = b, a
	}
	a, hasA := s.cut(a, tab)
	b, hasB := s.cut(b, tab)
	switch {
	case !hasA && !hasB:
		return 0
	case !hasA:
		return -1
	case !hasB:
		return 1
	case s.numeric:
		return exactValue(a).Cmp(exactValue(b))
	}
	return bytes.Compare(a, b)
}

var decimal = regexp.MustCompile(`^-?\d*(\.\d+)?`)

func exactValue(text []byte) *big.Rat {
	if value, ok := new(big.Rat).SetString(string(decimal.Find(text))); ok {
		return value
	}
	return new(big.Rat)
}
