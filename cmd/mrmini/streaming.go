package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/hadoop"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobcmd"
)

func newStreamingCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "streaming -input PATH -output DIR [OPTION]...",
		Short: "Run a job with Hadoop Streaming's options",
		Long: `Run a job with Hadoop Streaming's options, which may stand in any order.
As in Hadoop, commands get no shell, and a line with no tab gains one.

  -input PATH,...        files, directories and globs; repeats
  -output DIR            a directory that does not exist yet
  -mapper CMD            by default, records pass through
  -combiner CMD
  -reducer CMD           or NONE, or aggregate; by default, records pass through
  -numReduceTasks N      by default 1; 0 is map-only
  -file PATH             ship a file into each task's directory; repeats
  -files PATH#NAME,...   the same; #NAME is optional
  -archives PATH,...     the same, unpacked: zip, jar or tar, which may be compressed
  -cmdenv NAME=VALUE     repeats
  -D KEY=VALUE           a setting, as does -jobconf; repeats
  -conf FILE             settings from a Hadoop XML file; repeats
  -fs hdfs:///           bare paths of -input and -output are in hdfsmini
  -inputformat CLASS     TextInputFormat, KeyValueTextInputFormat or NLineInputFormat
  -partitioner CLASS     HashPartitioner or KeyFieldBasedPartitioner
  -lazyOutput            write no empty part files
  -background            print the job's id and do not wait

--local, --resume and --json mean what they do for "mrmini run".

Exit codes: 0 success, 1 the job failed or an option is wrong, 2 a file is
missing, 3 a bad setting, 4 the output exists, 5 another I/O error,
6 interrupted. Hadoop gives 5 for a missing input and for an output that exists.`,
		Example: `  mrmini streaming -input README.md -output out ` +
			`-mapper 'tr -s " " "\n"' -reducer 'uniq -c'`,
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		RunE:                  runStreaming,
	}
}

func runStreaming(cmd *cobra.Command, args []string) error {
	request, err := hadoop.Translate(args)
	switch {
	case errors.Is(err, client.ErrNotFound), errors.Is(err, client.ErrInvalid):
		return &exitError{code: hadoop.ExitCode(err), err: err}
	case err != nil:
		return &exitError{code: exitFailed, err: err, usage: true}
	case request.Help:
		return cmd.Help()
	}
	for _, warning := range request.Warnings {
		warn(cmd, warning)
	}
	if err := runRequest(cmd, request, nil); err != nil {
		return &exitError{code: hadoop.ExitCode(err), err: err}
	}
	return nil
}

// runRequest is runJob for a command line of Hadoop's.
func runRequest(cmd *cobra.Command, request *hadoop.Request, adjust func(*jobcmd.Target)) error {
	if request.Cluster != "" {
		if err := cmd.Root().PersistentFlags().Set("cluster", request.Cluster); err != nil {
			return err
		}
	}
	options := runOptions{local: request.Local, detach: request.Detach, json: request.JSON, adjust: adjust}
	return runJob(cmd, request.Job, options)
}
