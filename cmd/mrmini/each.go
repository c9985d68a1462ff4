package main

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobspec"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/placeholder"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func newEachCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "each CMD --input PATH... --output DIR",
		Short: "Run a command on each input file, and keep one output for each",
		Long: `Run a command on each input file, and keep one output for each. In CMD, {in} is the file's path, and {out} is
where to leave a file or a directory. Without them, the file is on stdin and stdout is the output, byte for byte.`,
		Example: `  mrmini each 'convert {in} {out}' --input photos --recursive --output jpgs --output-name '{dir}/{stem}.jpg'
  mrmini each 'xz -9' --input logs --output packed --output-name '{path}.xz' --if-changed`,
		RunE: func(cmd *cobra.Command, args []string) error {
			job, err := flags.eachJob(cmd, args)
			if err != nil {
				return err
			}
			return runJob(cmd, job, flags.runOptions)
		},
	}
	addSettingsFlag(cmd)
	flags.eachTable().declare(cmd)
	return cmd
}

// eachTable returns the flags of "mrmini each", most of which are those of "mrmini run".
func (f *runFlags) eachTable() flagTable {
	ofRun := func(names ...string) []flagRow {
		return slices.DeleteFunc(f.table().rows(), func(row flagRow) bool { return !slices.Contains(names, row.name()) })
	}
	return flagTable{
		{"Input", slices.Concat(
			[]flagRow{{"input PATH", &f.inputs, "files, directories or globs (" + storage.PathKinds() + ")"}},
			ofRun(furtherInput, "inputs-from", "null", "recursive"),
			[]flagRow{{"format lines|csv|tsv|auto", config.RecordFormat.Info, "give stdin the file's records, unpacked and decoded"}},
			ofRun("header", "delimiter", "escape", "columns", "skip-lines", "record-lines", "encoding"))},
		{"Program", ofRun("file", "archive", "cmdenv", "define")},
		{"Output", []flagRow{
			{"output DIR", &f.output, "the " + storage.PathKinds() + " DIR to create"},
			{"output-name NAME", config.OutputName.Info, `each output's NAME, made of {path}, {dir}, {name} and {stem} (default "{path}")`},
			{"compress gzip|zstd", config.OutputCodec.Info, "compress what the command prints"},
			{"overwrite", config.Overwrite.Info, ""},
			{"if-changed", config.IfChanged.Info, "run only the files that are new or changed, and drop the outputs of those that are gone"},
			{"retry-skipped", config.RetrySkipped.Info, ""},
		}},
		{"Bad data and failures", append(
			[]flagRow{{"skip-bad-files N", config.SkipFiles.Info, "leave out up to N files that cannot be read, or that the command fails on"}},
			ofRun("skip-bad-records", "stateless", "tries", "retry-delay", "timeout")...)},
		{"Running", ofRun("cluster", "local", "hosts", "ssh", "slurm", "detach", "dry-run", "resume", "priority", "max-tasks", "memory", "name", "quiet", "json")},
	}
}

// eachJob returns the job that a command line of "mrmini each" asks for.
func (f *runFlags) eachJob(cmd *cobra.Command, args []string) (jobspec.Job, error) {
	inputs := slices.Concat(f.inputs, f.furtherInputs)
	if last := len(inputs) - 1; len(args) == 0 && len(f.furtherInputs) > 0 { // as in "each --input A CMD"
		inputs, args = inputs[:last], inputs[last:]
	}
	if len(args) != 1 || args[0] == "" {
		return jobspec.Job{}, usageError("give one command, in quotes, as in: mrmini each 'gzip -9' --input logs --output packed")
	}
	script := &pb.Script{Mapper: jobspec.ShellCommand(args[0])}
	job, err := f.completeJob(cmd, f.eachTable(), jobspec.Job{Inputs: inputs, Script: script})
	if err != nil {
		return job, err
	}
	command, err := placeholder.Parse(script.Mapper.Words())
	if err != nil {
		return job, usageError("%w", err)
	}
	settings := job.Settings
	settings[config.OutputName.Name] = cmp.Or(settings[config.OutputName.Name], "{path}")
	if !config.RecordFormat.IsSet(settings) && !config.RecordLines.IsSet(settings) && !config.Columns.IsSet(settings) {
		settings[config.RecordFormat.Name] = "file"
	}
	switch isWhole := config.RecordFormat.Get(settings) == "file"; {
	case f.piped:
		return job, usageError("each reads files and writes a directory, so it takes no pipe; --inputs-from - reads a list of files")
	case isWhole && (config.SkipMapRecords.Get(settings) > 0 || config.SkipLines.IsSet(settings) || config.Encoding.IsSet(settings)):
		return job, usageError("--skip-bad-records, --skip-lines and --encoding need a --format, such as lines; " +
			"without one the command gets each file as it is, and --skip-bad-files leaves out those that it fails on")
	case !isWhole && command.HasIn:
		return job, usageError("with --format the records are on stdin, and {in} would be the file as it is stored: give one or the other")
	case command.HasOut && config.CodecExtensions[config.PartCodec(settings)] != "":
		return job, usageError("--compress packs what the command prints, and not what it leaves at {out}")
	}
	return job, nil
}
