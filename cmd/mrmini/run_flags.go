package main

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/examples"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/input"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// runFlags are the flags of "mrmini run", but for those that stand for settings.
type runFlags struct {
	runOptions
	inputs                    inputFlags
	files, archives, env      []string
	output, name              string
	mapper, combiner, reducer string
}

// flagSettings gives the setting for which a flag stands.
var flagSettings = map[string]*config.Info{
	"reducers":         config.Reducers.Info,
	"split-size":       config.SplitSize.Info,
	"recursive":        config.Recursive.Info,
	"format":           config.RecordFormat.Info,
	"header":           config.Header.Info,
	"delimiter":        config.CellDelimiter.Info,
	"skip-lines":       config.SkipLines.Info,
	"record-lines":     config.RecordLines.Info,
	"encoding":         config.Encoding.Info,
	"skip-bad-files":   config.SkipFiles.Info,
	"stateless":        config.Stateless.Info,
	"skip-bad-records": config.SkipBudget.Info,
	"compress":         config.OutputCodec.Info,
	"overwrite":        config.Overwrite.Info,
	"if-changed":       config.IfChanged.Info,
	"partition-output": config.PartitionOutput.Info,
	"priority":         config.Priority.Info,
	"memory":           config.Memory.Info,
	"max-tasks":        config.RunningLimit.Info,
	"quiet":            config.Quiet.Info,
	"group-by":         config.GroupBy.Info,
	"sort-by":          config.SortBy.Info,
	"resume":           config.Resume.Info,
}

func (f *runFlags) declare(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	f.inputs.declare(flags)
	flags.StringVar(&f.output, "output", "", "the local, hdfs:/// or s3:// `DIR` to create, or - to print the output")
	flags.StringVar(&f.mapper, "mapper", "", "the `CMD` that turns input lines into key, tab, value lines")
	flags.StringVar(&f.combiner, "combiner", "", "the `CMD` that shrinks a map's sorted output, keeping its keys")
	flags.StringVar(&f.reducer, "reducer", "",
		"the `CMD` that reads the lines in key order (default: pass them through)")
	flags.StringSlice("group-by", nil, "the fields `F,...` of the mapper's lines that choose the reducer")
	flags.StringSlice("sort-by", nil, "then order by field `F[n][r]`: n as a number, r reversed; repeats")
	flags.String("reducers", "", "`N` reducers, 0 for map-only (default: 1 with --reducer, else one per 256 MiB)")
	flags.String("split-size", "", "the `SIZE` of a map's input (default: from 1MiB to 128MiB)")
	flags.Bool("recursive", false, "read the subdirectories of input directories")
	flags.String("format", "", "what a record is: `lines|csv|tsv|file`")
	flags.String("header", "", "give each start of a mapper the header of CSV or TSV: `keep|drop|none` (default: keep)")
	flags.String("delimiter", "", "the `CHAR` between the cells of CSV (default: a comma)")
	flags.String("skip-lines", "", "leave out each file's first `N` lines")
	flags.String("record-lines", "", "a record is `N` lines")
	flags.String("encoding", "", "convert the input from the encoding `NAME` to UTF-8")
	flags.StringArrayVar(&f.files, "file", nil,
		"ship the file or folder at `PATH[#NAME]` into each task's directory; repeats")
	flags.StringArrayVar(&f.archives, "archive", nil, "ship the tar or zip file at `PATH[#NAME]`, unpacked; repeats")
	flags.StringArrayVar(&f.env, "cmdenv", nil, "put `NAME=value` in the commands' environment; repeats")
	flags.String("skip-bad-records", "", "find up to `N` records that crash the program, and set them aside")
	flags.String("skip-bad-files", "", "leave out up to `N` files that are damaged or cannot be read")
	flags.Bool("stateless", false,
		"the program's work on a record does not depend on earlier ones, so skipping is faster")
	flags.String("partition-output", "", "an output line's first field chooses the directory `NAME`=VALUE")
	flags.Bool("overwrite", false, "replace an earlier job's output, on success only")
	flags.Bool("if-changed", false, "overwrite, unless this same job made the output from this same input")
	flags.String("compress", "", "compress the output with `gzip|zstd`")
	flags.String("priority", "", "who gets the next free slot: `high|normal|low`")
	flags.String("memory", "", "end an attempt whose program holds more than `SIZE`")
	flags.String("max-tasks", "", "run at most `N` attempts at once")
	flags.StringVar(&f.name, "name", "", "the `TEXT` by which listings show the job")
	flags.BoolVar(&f.detach, "detach", false, "print the job's id, and leave it to the cluster")
	flags.BoolVar(&f.local, "local", false, "run embedded although there is a cluster")
	flags.Bool("resume", false, "continue an interrupted embedded run, if nothing has changed")
	flags.Bool("quiet", false, "print only warnings and errors")
	flags.BoolVar(&f.json, "json", false, "print the final status as JSON")
	addSettingsFlag(cmd)
}

// job returns the job that a command line asks for.
func (f *runFlags) job(cmd *cobra.Command, args []string) (job client.Job, err error) {
	job = client.Job{Name: f.name, Output: f.output, Env: f.env}
	for _, path := range f.files {
		job.Files = append(job.Files, client.ParseFile(path, false))
	}
	for _, path := range f.archives {
		job.Files = append(job.Files, client.ParseFile(path, true))
	}
	job.Inputs, args = f.inputs.takePaths(args, !f.isScript())
	if err := f.setProgram(&job, args); err != nil {
		return job, err
	}
	if job.LiteralInputs, err = f.inputs.readList(cmd.InOrStdin()); err != nil {
		return job, err
	}
	if len(job.Inputs)+len(job.LiteralInputs) == 0 || slices.Contains(job.Inputs, "") || f.output == "" {
		return job, usageError("a job needs --input PATH and --output DIR")
	}
	if job.Script == nil && len(f.env) > 0 {
		return job, usageError("--cmdenv is for commands; a Go job reads its parameters from -D key=value")
	}
	for _, pair := range f.env {
		if strings.Index(pair, "=") < 1 {
			return job, usageError("--cmdenv %q is not NAME=value", pair)
		}
	}
	if job.Settings, err = runSettings(cmd); err != nil {
		return job, err
	}
	if err := input.CheckSettings(job.Settings); err != nil {
		return job, usageError("%w", err)
	}
	if err := f.checkPipes(job); err != nil {
		return job, err
	}
	return job, job.ShipNamedFiles(f.mapper, f.combiner, f.reducer)
}

func (f *runFlags) isScript() bool { return f.mapper+f.combiner+f.reducer != "" }

func (f *runFlags) setProgram(job *client.Job, args []string) error {
	const oneInput = "a path follows another or has its own --input, and a command needs quotes"
	choices := strings.Join(examples.Names(), ", ") + ", the path of a compiled Go job, or --mapper CMD"
	switch scripted := f.isScript(); {
	case scripted && len(args) > 0:
		return usageError("unexpected %q: a job is either a program or --mapper and --reducer; %s", args[0], oneInput)
	case scripted:
		job.Script = &pb.Script{
			Mapper:   client.ShellCommand(f.mapper),
			Combiner: client.ShellCommand(f.combiner),
			Reducer:  client.ShellCommand(f.reducer),
		}
	case len(args) == 0:
		return usageError("name the job: %s", choices)
	case len(args) > 1:
		return usageError("unexpected %q: %s", args[1], oneInput)
	case slices.Contains(examples.Names(), args[0]):
		job.Builtin = args[0]
	default:
		if _, err := os.Stat(args[0]); err != nil && !strings.Contains(args[0], "/") {
			return usageError("there is no job %q: give %s", args[0], choices)
		}
		job.Binary = args[0]
	}
	return nil
}

// runSettings returns the -D settings, under those that other flags stand for.
func runSettings(cmd *cobra.Command) (config.Settings, error) {
	settings, err := config.Parse(cmd.Flag("define").Value.(pflag.SliceValue).GetSlice())
	if err != nil {
		return nil, usageError("%w", err)
	}
	for name, setting := range flagSettings {
		if flag := cmd.Flag(name); flag.Changed {
			if err := settings.Set(setting.Name, flagText(flag)); err != nil {
				return nil, usageError("--%s: %w", name, err)
			}
		}
	}
	if cmd.Flag("skip-bad-records").Changed {
		on := strconv.Itoa(min(1, config.SkipBudget.Get(settings)))
		settings[config.SkipMapRecords.Name], settings[config.SkipReduceGroups.Name] = on, on
	}
	return settings, nil
}

// flagText returns a flag's value as a setting takes it.
func flagText(flag *pflag.Flag) string {
	if list, repeats := flag.Value.(pflag.SliceValue); repeats {
		return strings.Join(list.GetSlice(), ",")
	}
	return flag.Value.String()
}
