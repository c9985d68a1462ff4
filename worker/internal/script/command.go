package script

import (
	"fmt"
	"io"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/shell"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// A command is a program to run, with its part in the job.
type command struct {
	role    string // mapper, combiner, reducer or, for "mrmini each", command
	shown   string // as the user wrote it
	argv    []string
	isShell bool
	text    *shell.Text // nil unless it is a line of shell that can be parsed

	// These are set for one start.
	env    variables      // beyond the task's
	file   string         // a mapper's input
	copied string         // the copy of that which {in} names, if it is not on this host
	cursor *engine.Cursor // numbers the items of its input; a combiner has none
	stdout io.Writer      // if set, it gets what the command prints, which is then not taken as lines
}

// newCommand returns nil for a nil spec.
func newCommand(role string, spec *pb.Command) *command {
	if spec == nil {
		return nil
	}
	c := &command{role: role, argv: spec.Words()}
	if c.shown, c.isShell = shell.Line(c.argv); c.isShell {
		c.text, _ = shell.Parse(c.shown) // What the parser does not understand is left to bash.
	}
	return c
}

func (c command) String() string {
	return fmt.Sprintf("the %s `%s`", c.role, printable.Short(c.shown, 80))
}

// argvToRun returns the command's words, with what its shell needs to report every
// failure, and nothing else as one.
func (c command) argvToRun(jobLog string) []string {
	if c.text == nil {
		return c.argv
	}
	return shell.Argv(withJobLog(c.text, withJobsRecorded(withStagesJudged(c.text)), jobLog))
}
