package fingerprint

import (
	"strings"
	"testing"
)

func TestWorkIsKeptOnlyIfEveryHostThatMayHaveDoneItIsAccountedFor(t *testing.T) {
	// "a1 b2" is version 1 of a tool on the host a, and version 2 on b. "-" is this host.
	of := func(hosts string) Fingerprint {
		f := Fingerprint{"the mapper": "same"}
		for host := range strings.FieldsSeq(hosts) {
			f[strings.TrimPrefix("on "+host[:1]+", ", "on -, ")+"the program /bin/tool"] = host[1:]
		}
		return f
	}
	for _, c := range []struct{ earlier, now, why string }{
		{"a1 b2", "a1 b2", ""},
		{"a1 b1", "b1", ""},
		{"a1 b2", "b2", "something may have changed unseen, as on a, which is not there now"},
		{"a1", "a1 c3", ""},
		{"a1 b1", "c1 d1", ""},
		{"a1 b2", "a1 b3", "on b, the program /bin/tool has changed"},
		{"a1 b1", "c2", "something may have changed unseen, as on a, which is not there now"},
		{"-1", "a1", "on a, the program /bin/tool is new, the program /bin/tool is gone"},
		{"a1", "-1", "on a, the program /bin/tool is gone, the program /bin/tool is new"},
	} {
		if got := new(Job).WhyRedo(of(c.now), of(c.earlier)); !strings.HasPrefix(got, c.why) || (got == "") != (c.why == "") {
			t.Errorf("from %q to %q: got %q, want %q", c.earlier, c.now, got, c.why)
		}
	}
}
