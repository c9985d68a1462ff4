package plan

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func filesToDeal(dir string, count int) (files []*pb.FileRange) {
	for i := range count {
		files = append(files, &pb.FileRange{Path: fmt.Appendf(nil, "/%s/%05d", dir, i), Length: 10})
	}
	return files
}

func mustDeal(t *testing.T, files, spare []*pb.FileRange, o Options) []*pb.Split {
	t.Helper()
	splits, err := Deal(t.Context(), nil, slices.Clone(files), spare, o) // Local files need no look-up.
	if err != nil {
		t.Fatal(err)
	}
	return splits
}

func TestDealGivesEachFileToOneSplit(t *testing.T) {
	for _, c := range []struct {
		files, splits int
		Options
	}{
		{0, 0, Options{}}, {5, 5, Options{MapSlots: 2}}, {1000, 32, Options{MapSlots: 2}}, {1000, 80, Options{MapSlots: 10}},
		{6401, 101, Options{MapSlots: 2}}, {1000, 200, Options{SplitSize: 50}},
	} {
		files, times := filesToDeal("in", c.files), map[*pb.FileRange]int{}
		splits := mustDeal(t, files, nil, c.Options)
		for _, split := range splits {
			isSorted := slices.IsSortedFunc(split.Ranges, func(a, b *pb.FileRange) int { return bytes.Compare(a.Path, b.Path) })
			if extra := len(split.Ranges) - c.files/len(splits); extra < 0 || extra > 1 || !isSorted {
				t.Errorf("%+v: a split has %v", c, split.Ranges)
			}
			for _, file := range split.Ranges {
				times[file]++
			}
		}
		if len(splits) != c.splits || slices.ContainsFunc(files, func(file *pb.FileRange) bool { return times[file] != 1 }) {
			t.Errorf("%+v: got %d splits, with %d of the files", c, len(splits), len(times))
		}
	}
}

func TestDealPartsLargeFilesAndBeginsWithThem(t *testing.T) {
	const large = 1000
	files := filesToDeal("in", 10*fixedSplits)
	for i := range 8 {
		files[i*fixedSplits+5].Length = large // In the order of their names they would all meet.
	}
	for i, split := range mustDeal(t, files, nil, Options{}) {
		if got := split.Bytes() / large; got > 1 || got == 1 != (i < 8) {
			t.Errorf("split %d has %d large files", i, got)
		}
	}
}

func TestControlsAreOthersHopefulFilesAndThenSpareOnes(t *testing.T) {
	files, spare := filesToDeal("in", 6), filesToDeal("kept", 100)
	files[0].SkippedBefore, files[1].Unreadable = true, "permission denied"
	for _, split := range mustDeal(t, files, spare, Options{}) {
		want := slices.DeleteFunc(slices.Clone(files[2:]), func(file *pb.FileRange) bool { return file == split.Ranges[0] })
		if len(split.Controls) != len(want)+leastControls {
			t.Fatalf("%v has the controls %v", split.Ranges, split.Controls)
		}
		for i, control := range split.Controls {
			if slices.Contains(split.Controls[:i], control) || i < len(want) && !slices.Contains(want, control) ||
				i >= len(want) && !slices.Contains(spare, control) {
				t.Errorf("control %d of %v is %v", i, split.Ranges, control)
			}
		}
	}
}
