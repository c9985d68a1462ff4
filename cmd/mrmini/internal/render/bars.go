package render

import (
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// bars are a map bar and a reduce bar, or one for files. What is written appears above them.
type bars struct {
	*mpb.Progress
	status atomic.Pointer[pb.JobStatus]
	redraw chan any
	ended  chan any // closed by Shutdown, or when the terminal fails
}

func newBars(terminal io.Writer, status *pb.JobStatus) *bars {
	b := &bars{redraw: make(chan any), ended: make(chan any)}
	b.Progress = mpb.New(mpb.WithOutput(terminal), mpb.WithManualRefresh(b.redraw), mpb.WithShutdownNotifier(b.ended))
	addTasks := func(name string, pick func(*pb.JobStatus) *pb.TaskCounts) {
		b.add(name, pick, func(s *pb.JobStatus) string { return fmt.Sprintf("%3d%%  %s", percent(pick(s)), tally(pick(s))) })
	}
	if status.Files != nil {
		b.add("files", filesAsTasks, new(fileClock).describe)
		return b
	}
	addTasks("map", (*pb.JobStatus).GetMaps)
	if status.Reduces.GetTotal() > 0 {
		addTasks("reduce", (*pb.JobStatus).GetReduces)
	}
	return b
}

// add makes a bar that draws the latest status. It keeps no count of its own,
// because it must be able to go back from full when finished work is lost.
func (b *bars) add(name string, pick func(*pb.JobStatus) *pb.TaskCounts, describe func(*pb.JobStatus) string) {
	const width = 40
	fill := func(w io.Writer, s decor.Statistics) error {
		_, err := io.WriteString(w, drawBar(pick(b.status.Load()), min(width, s.AvailableWidth)))
		return err
	}
	label := func(decor.Statistics) string { return describe(b.status.Load()) }
	// Add fails only once the terminal has, when there is nobody to tell.
	_, _ = b.Add(0, mpb.BarFillerFunc(fill), mpb.BarWidth(width),
		mpb.PrependDecorators(decor.Name(fmt.Sprintf("%7s ", name))), mpb.AppendDecorators(decor.Any(label)))
}

// drawBar draws finished tasks as =, and then how far the running ones have got as -.
func drawBar(counts *pb.TaskCounts, width int) string {
	cells := width - len("[]")
	if cells < 1 {
		return ""
	}
	finished := cells * percent(counts) / 100
	reached := min(cells, int(float32(cells)*counts.GetFraction()))
	running := max(0, reached-finished)
	if counts.GetRunning() == 0 {
		running = 0 // what is left over is rounding
	}
	return fmt.Sprintf("[%-*s]", cells, strings.Repeat("=", finished)+strings.Repeat("-", running))
}

// show draws a status, below whatever has been written since the last one.
func (b *bars) show(status *pb.JobStatus) {
	b.status.Store(status)
	// An echoed key, such as ^C, has moved the cursor along the line.
	fmt.Fprint(b, "\r")
	select {
	case b.redraw <- nil:
	case <-b.ended:
	}
}
