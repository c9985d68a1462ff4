package render

import (
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Rerun tells how to run a job again. It is zero if the job's command is not known.
type Rerun struct {
	// Words are those of the command, and Bare the same less its input and its output.
	Words, Bare []string
	// Doubt says why --resume cannot tell that nothing has changed, or is empty.
	Doubt string
}

// with returns the command line with one switch, and without another.
func (r Rerun) with(flag, without string) string {
	words := slices.DeleteFunc(slices.Clone(r.Words), func(word string) bool { return word == flag || word == without })
	added, end := []string{flag}, slices.Index(append(words, "--"), "--") // No flag may follow "--".
	if r.Doubt != "" && flag == "--resume" {
		added = append(added, "-D", config.TrustUnseen.Name+"=true")
	}
	return CommandLine(slices.Insert(words, end, added...)...)
}

// AfterInterruption returns the advice for an embedded run that was cut short.
func (r Rerun) AfterInterruption() string {
	advice := "; to continue"
	if r.Doubt != "" {
		advice = ", but --resume alone would discard it, as " + r.Doubt + ". To continue if nothing has changed"
	}
	return "Finished work is kept" + advice + ", run this in the same directory:\n  " + r.with("--resume", "")
}

// describeKeptWork tells how to resume a job that has failed or was killed, and how to free its work.
func (j *Job) describeKeptWork(f *fields) {
	until := time.UnixMilli(j.Status.ResumableUntilMs)
	if !until.After(time.Now()) {
		return
	}
	f.add("kept", "the work of %s, until %s; to free it now: %s", finished(j.Status), until.Format("2006-01-02 15:04"),
		j.command("rm", j.Status.Id))
	if j.Rerun.Words == nil {
		f.add("next", "to go on from there, add --resume to the job's command")
		return
	}
	if j.Rerun.Doubt != "" {
		f.add("next", "--resume alone would discard that work, as %s", j.Rerun.Doubt)
	}
	f.add("next", "to go on from there with the same program and input, perhaps with other flags for failures:")
	f.add("next", "%s", j.Rerun.with("--resume", ""))
}

// finished counts a job's finished work, as in "3 of 8 maps".
func finished(status *pb.JobStatus) string {
	if files := status.Files; files != nil {
		return printable.Number(files.Kept+files.Done) + " of " + printable.Count(files.Total, "file")
	}
	text := printable.Number(status.Maps.GetDone()) + " of " + printable.Count(status.Maps.GetTotal(), "map")
	if reduces := status.Reduces; reduces.GetTotal() > 0 {
		text += " and " + printable.Number(reduces.Done) + " of " + printable.Count(reduces.Total, "reduce")
	}
	return text
}
