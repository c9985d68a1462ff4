package input

import (
	"path"
	"strings"

	"github.com/mrmini/mrmini/internal/mapred/input/record"
	"github.com/mrmini/mrmini/internal/mapred/skipreport"
)

// Save returns a skipped record as a job with the same options must find it, to read it
// back: as text, in a file of the output that has this name and begins with this preamble.
func (in *Input) Save(file *File, data []byte) (name string, preamble, text []byte) {
	name, format := skipreport.Records, in.formatOf(file.Name)
	if in.format == byName && file.Dialect != nil {
		name += "." + format
	}
	layout := record.Layout{Header: file.Header, Dialect: file.Dialect}
	return name, in.records.Preamble(format, layout, data), in.records.Append(nil, data)
}

// isSaved reports whether a file holds the records that a job has skipped. For a command, such
// a file may hold the rows of a table although its name does not say so.
func isSaved(name string) bool {
	return strings.HasPrefix(path.Base(path.Dir(name))+"/"+path.Base(name), skipreport.Records)
}
