package skipreport

import (
	"strings"
	"testing"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func TestJoinedNames(t *testing.T) {
	// Each winner has one piece, as NAME or NAME:PREAMBLE.
	for staged, want := range map[string]string{
		"records records report.jsonl":                      "records records report.jsonl",
		"records:a records:b records:a records":             "records records-2 records records-3",
		"records.csv:a records records.csv:b records.tsv:b": "records.csv records records-2.csv records.tsv",
		"records.csv keys keys":                             "records.csv keys keys",
		"files keys keys":                                   "files records records",
	} {
		var winners []*pb.Attempt
		for piece := range strings.FieldsSeq(staged) {
			name, preamble, _ := strings.Cut(piece, ":")
			files := []*pb.StagedFile{{Name: []byte(Dir + "/" + name), Preamble: []byte(preamble)}, {Name: []byte("part")}}
			winners = append(winners, &pb.Attempt{Result: &pb.Result{Files: files}})
		}
		names := JoinedNames(winners)
		var got []string
		for _, winner := range winners {
			got = append(got, strings.TrimPrefix(names[winner.Result.Files[0]], Dir+"/"))
		}
		if strings.Join(got, " ") != want || len(names) != len(winners) {
			t.Errorf("%s: got %q of %d names, want %s", staged, got, len(names), want)
		}
	}
}
