package script

import (
	"io"
	"strings"
	"testing"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func TestCommandsThatWriteOnStderrAreCounted(t *testing.T) {
	const complains = "cat; echo oops >&2"
	for job, want := range map[*testJob]int64{
		{mapper: complains, combiner: complains}:                                 2,
		{mapper: "cat; printf 'reporter:status:x\\nreporter:counter:a,b,1' >&2"}: 0,
		{mapper: "cat; echo >&2"}:                                                0,
	} {
		direct := job.expect(t, "a\n", "a")
		if got := direct.Counters().Get(pb.StandardCounter_COMMANDS_WITH_STDERR); got != want {
			t.Errorf("%s: counted %d commands, want %d", job.mapper, got, want)
		}
	}
}

func TestStderrSample(t *testing.T) {
	for written, want := range map[string]string{
		"\x1b[31mred\xff\n":                    `\x1b[31mred\xff`,
		"\nfirst\r\nsecond\nlast":              "first (4 lines, the last: last)",
		strings.Repeat("x", 1<<20) + "\nend\n": strings.Repeat("x", 200) + "... (2 lines, the last: end)",
	} {
		filter := newStderrFilter(nil, io.Discard, "reporter:")
		if _, err := io.WriteString(filter, written); err != nil {
			t.Fatal(err)
		}
		if got := filter.sample(); got != want {
			t.Errorf("%.20q: got %q, want %q", written, got, want)
		}
	}
}
