package main

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobcmd"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/render"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const exampleAttempt = "attempt_1700000000000000_0001_m_000000_0"

func newJobEventsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "events ID",
		Short:   "Print a job's history: each attempt, loss and recovery",
		Example: "  mrmini job events " + exampleJob + " --follow",
	}
	follow := cmd.Flags().Bool("follow", false, "go on until the job ends")
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array, or with --follow an object a line")
	return takeID(cmd, jobID, func(target *jobcmd.Target, name id.Job) error {
		out, all := cmd.OutOrStdout(), []any{}
		var lost error
		err := target.Events(cmd.Context(), name, *follow, func(event *pb.Event) {
			switch {
			case lost != nil:
			case !*asJSON:
				_, lost = fmt.Fprintln(out, render.EventLine(event))
			case *follow:
				lost = json.NewEncoder(out).Encode(render.EventJSON(event))
			default:
				all = append(all, render.EventJSON(event))
			}
		})
		if err == nil && *asJSON && !*follow {
			return printJSON(cmd, all)
		}
		return cmp.Or(err, lost)
	})
}

func newJobLogsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "logs ATTEMPT",
		Short:   "Print the log of a running or ended attempt",
		Example: "  mrmini job logs " + exampleAttempt,
	}
	return takeID(cmd, attemptID, func(target *jobcmd.Target, attempt id.Attempt) error {
		return target.CopyLog(cmd.Context(), cmd.OutOrStdout(), attempt)
	})
}

func newJobReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay ATTEMPT",
		Short: "Run a map attempt again here, with the same input, files and environment",
		Long: `Run a map attempt again here, with the same input, files and environment.

Its records go to standard output and its log to standard error. Nothing is
published, and the job does not change.`,
		Example: "  mrmini job replay " + exampleAttempt + " > records",
	}
	return takeID(cmd, attemptID, func(target *jobcmd.Target, attempt id.Attempt) error {
		if attempt.Task.Kind != id.Map {
			return usageError("only a map can be replayed, since a reduce's input goes with its job: "+
				"'mrmini job logs %s' shows its log", attempt)
		}
		return target.Replay(cmd.Context(), attempt, cmd.OutOrStdout())
	})
}
