package report

import (
	"fmt"
	"io"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// bars are a map bar and a reduce bar. What is written appears above them.
type bars struct {
	*mpb.Progress
	status atomic.Pointer[pb.JobStatus]
	redraw chan any
	ended  chan any // closed by Shutdown, or when the terminal fails
}

func newBars(terminal io.Writer, status *pb.JobStatus) *bars {
	b := &bars{redraw: make(chan any), ended: make(chan any)}
	b.Progress = mpb.New(mpb.WithOutput(terminal), mpb.WithManualRefresh(b.redraw), mpb.WithShutdownNotifier(b.ended))
	b.add("map", (*pb.JobStatus).GetMaps)
	if status.Reduces.GetTotal() > 0 {
		b.add("reduce", (*pb.JobStatus).GetReduces)
	}
	return b
}

// add makes a bar that draws the latest status. It keeps no count of its own,
// because it must be able to go back from full when finished work is lost.
func (b *bars) add(name string, pick func(*pb.JobStatus) *pb.TaskCounts) {
	const width = 40
	style := mpb.BarStyle().Padding(" ").Build()
	fill := func(w io.Writer, s decor.Statistics) error {
		s.Total, s.Current = 100, int64(percent(pick(b.status.Load())))
		return style.Fill(w, s)
	}
	label := func(decor.Statistics) string {
		counts := pick(b.status.Load())
		text := fmt.Sprintf("%3d%%  %s", percent(counts), ratio(counts.GetDone(), counts.GetTotal()))
		if counts.GetRunning() > 0 {
			text += fmt.Sprintf(", %d running", counts.Running)
		}
		return text
	}
	// Add fails only once the terminal has, when there is nobody to tell.
	_, _ = b.Add(0, mpb.BarFillerFunc(fill), mpb.BarWidth(width),
		mpb.PrependDecorators(decor.Name(fmt.Sprintf("%7s ", name))), mpb.AppendDecorators(decor.Any(label)))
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
