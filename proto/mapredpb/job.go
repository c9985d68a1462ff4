package mapredpb

import "slices"

// MostSkipped bounds Result.Skipped and JobStatus.Skipped.
const MostSkipped = 20

// IsFile reports whether what was skipped is a file, or the rest of one.
func (x *BadRecord) IsFile() bool { return x.Kind == "file" }

// FirstSkipped returns up to MostSkipped of all, with the files first.
func FirstSkipped(all []*BadRecord) []*BadRecord {
	files := slices.DeleteFunc(slices.Clone(all), func(x *BadRecord) bool { return !x.IsFile() })
	rest := slices.DeleteFunc(slices.Clone(all), (*BadRecord).IsFile)
	return append(files, rest...)[:min(len(all), MostSkipped)]
}

// Counter returns the value of one of the job's counters, or 0.
func (x *JobStatus) Counter(group, name string) int64 {
	for _, counter := range x.Counters {
		if counter.Group == group && counter.Name == name {
			return counter.Value
		}
	}
	return 0
}

// Standard is Counter for one that the runtime keeps.
func (x *JobStatus) Standard(c StandardCounter) int64 { return x.Counter(c.Group(), c.String()) }

// FileOutcomes counts each file of a job of "mrmini each" once, so that the three add up
// to the total when the job has succeeded.
func (x *JobStatus) FileOutcomes() (done, kept, skipped int64) {
	files, skipped := x.Files, x.Standard(StandardCounter_MAP_SKIPPED_FILES)
	// A skipped file may be one of many in an archive.
	return max(0, files.Done-skipped+files.KeptSkipped), max(0, files.Kept-files.KeptSkipped), skipped
}

// ShippedFiles returns the job's files, and its program if that is shipped too.
func (x *JobSpec) ShippedFiles() []*ShippedFile {
	files := slices.Clone(x.GetFiles())
	if binary := x.GetProgram().GetBinary(); binary != nil {
		files = append(files, binary)
	}
	return files
}

// FileCounts returns the counts with which a job of "mrmini each" begins.
func (x *Plan) FileCounts() *FileCounts {
	kept := int64(len(x.Kept))
	counts := &FileCounts{Total: kept, Kept: kept, KeptSkipped: x.KeptCounters.Get(StandardCounter_MAP_SKIPPED_FILES)}
	for _, split := range x.Splits {
		counts.Total += int64(len(split.Ranges))
	}
	return counts
}

// StderrTopic is that of a Notice with a sample of what an attempt's commands wrote on
// stderr. A job's summary shows the winners' samples, with COMMANDS_WITH_STDERR.
const StderrTopic = "stderr"

// LeftFilesTopic is that of a Notice from an attempt that printed nothing, and left files in its
// working directory. A job's summary shows it if the whole output is empty.
const LeftFilesTopic = "left-files"

// IsWarning reports whether a job shows the notice as soon as it has it.
func (x *Notice) IsWarning() bool { return x.Topic != StderrTopic && x.Topic != LeftFilesTopic }

// WarningTexts returns the text of every warning, with or without a topic.
func (x *Result) WarningTexts() []string {
	texts := slices.Clone(x.GetWarnings())
	for _, notice := range x.GetNotices() {
		if notice.IsWarning() {
			texts = append(texts, notice.Text)
		}
	}
	return texts
}

// MapsLinesTogether reports whether the user's program may need several lines of a file
// at once. Built-in and streaming jobs never do.
func (x *JobSpec) MapsLinesTogether() bool {
	script := x.GetProgram().GetScript()
	return x.GetMapHasState() || script.GetMapper() != nil && !script.HadoopLines
}

// CanWork reports whether the tracker is given tasks.
func (x *TrackerStatus) CanWork() bool { return x.State == "healthy" || x.State == "graylisted" }
