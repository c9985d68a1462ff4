package main

import "github.com/spf13/cobra"

// commands returns the top-level commands.
func commands() []*cobra.Command {
	return []*cobra.Command{
		newRunCommand(),
		newStreamingCommand(),
		newHadoopCommand(),
		newJobCommand(),
		newTrackerCommand(),
		newNodeCommand(),
		newFsCommand(),
		newClusterCommand(),
		newConfigCommand(),
		newCompletionCommand(),
		newVersionCommand(),
		newJobTrackerCommand(),
		newTaskTrackerCommand(),
		newNameNodeCommand(),
		newDataNodeCommand(),
		newWorkerCommand(),
	}
}
