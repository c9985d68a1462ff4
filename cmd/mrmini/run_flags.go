package main

import (
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// runFlags are the flags of "mrmini run", but for those that stand for settings.
type runFlags struct {
	runOptions
	inputs, furtherInputs     []string
	inputList                 string
	null                      bool
	files, archives, env      []string
	output, name              string
	mapper, combiner, reducer string
	onlyOrders                bool // the job needs no program
}

// table returns the flags of "mrmini run".
func (f *runFlags) table() flagTable {
	return flagTable{
		{"Input", []flagRow{
			{"input PATH", &f.inputs, "files, directories or globs (" + storage.PathKinds() + "), or - for stdin"},
			{furtherInput + " PATH", &f.furtherInputs, ""},
			{"inputs-from FILE", &f.inputList, "read paths from FILE, or stdin for -: one a line, or with --null as from find -print0"},
			{"null", &f.null, ""},
			{"recursive", config.Recursive.Info, ""},
			{"format lines|csv|tsv|auto|file", config.RecordFormat.Info, ""},
			{"header keep|drop|none", config.Header.Info, ""},
			{"delimiter CHAR", config.CellDelimiter.Info, ""},
			{"escape CHAR", config.CellEscape.Info, ""},
			{"columns A,B", config.Columns.Info, ""},
			{"skip-lines N", config.SkipLines.Info, ""},
			{"record-lines N", config.RecordLines.Info, ""},
			{"encoding NAME", config.Encoding.Info, ""},
			{"split-size SIZE", config.SplitSize.Info, ""},
		}},
		{"Program", []flagRow{
			{"mapper CMD", &f.mapper, "the CMD that turns input lines into key, tab, value lines"},
			{"combiner CMD", &f.combiner, "the CMD that shrinks a map's sorted output, keeping its keys"},
			{"reducer CMD", &f.reducer, "the CMD that reads the lines in key order (default: pass them through)"},
			{"file PATH[#NAME]", &f.files, "ship it to each task's directory, like a file that a command names; repeats"},
			{"archive PATH[#NAME]", &f.archives, "ship the tar or zip file, unpacked; repeats"},
			{"cmdenv NAME=value", &f.env, "put a variable in the commands' environment; repeats"},
			{"define key=value", nil, ""},
		}},
		{"Order and output", []flagRow{
			{"output DIR", &f.output, "the " + storage.PathKinds() + " DIR to create, or - to print the output"},
			{"reducers N", config.Reducers.Info, ""},
			{"group-by F,...", config.GroupBy.Info, ""},
			{"sort-by F[n][r],...", config.SortBy.Info, ""},
			{"output-header TEXT", config.OutputHeader.Info, ""},
			{"partition-output NAME", config.PartitionOutput.Info, ""},
			{"compress gzip|zstd", config.OutputCodec.Info, ""},
			{"overwrite", config.Overwrite.Info, ""},
			{"overwrite-partitions", config.OverwritePartitions.Info, ""},
			{"if-changed", config.IfChanged.Info, ""},
		}},
		{"Bad data and failures", []flagRow{
			{"skip-bad-records N", config.SkipBudget.Info, "find and set aside up to N records that crash the program"},
			{"skip-bad-files N", config.SkipFiles.Info, ""},
			{"stateless", config.Stateless.Info, ""},
			{"tries N", config.Tries.Info, ""},
			{"retry-delay TIME", config.RetryDelay.Info, ""},
			{"timeout TIME", config.CommandTimeout.Info, ""},
		}},
		{"Running", []flagRow{
			{"cluster DIR", nil, ""},
			{"local", &f.local, "run embedded although there is a cluster"},
			{"hosts A,B,C", &f.hosts, "run the tasks on these hosts, or those in @FILE, over ssh or the command of --ssh CMD"},
			{"ssh CMD", &f.ssh, ""},
			{"slurm", &f.slurm, "run the tasks on the nodes of the current allocation"},
			{"detach", &f.detach, "print the job's id, and leave it to the cluster"},
			{"dry-run", &f.dryRun, "check the job, print its plan and what would be redone, and run nothing"},
			{"resume", config.Resume.Info, ""},
			{"priority high|normal|low", config.Priority.Info, ""},
			{"max-tasks N", config.RunningLimit.Info, ""},
			{"memory SIZE", config.Memory.Info, ""},
			{"name TEXT", &f.name, "the TEXT by which listings show the job"},
			{"quiet", config.Quiet.Info, ""},
			{"json", &f.json, "print the final status as JSON"},
		}},
	}
}

// settingHelp returns a setting's help, with the flag of "mrmini run" or "mrmini each" that sets it.
func settingHelp(setting *config.Info) string {
	for _, row := range append(new(runFlags).table().rows(), new(runFlags).eachTable().rows()...) {
		if row.value == setting {
			return setting.Help + " (--" + row.name() + ")"
		}
	}
	return setting.Help
}
