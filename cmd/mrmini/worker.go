package main

import (
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/examples"
	"github.com/mrmini/mrmini/worker/scriptjob"
)

func newWorkerCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "worker NAME",
		Short:   "Run attempts of a built-in or script job; a TaskTracker starts this",
		Example: "  mrmini worker wordcount",
		Hidden:  true,
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			// A worker answers signals as a job's own program would.
			signal.Reset()
			if args[0] == "script" {
				scriptjob.Main()
			}
			run, ok := examples.Builtin(args[0])
			if !ok {
				return usageError("this mrmini has no built-in job %q", args[0])
			}
			run()
			return nil
		},
	}
}
