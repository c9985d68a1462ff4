package script

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/input/record"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// The output's header
//
// Each start of a mapper gets its file's header, so a filter prints one for each start.
// That line is taken out of the data. A map with no reducers writes it once. Any other
// sends it to each reducer as a note, which comes before all keys.

const headerNote = "header:"

// runWithHeader is run for a command that gets a header, unless that is nil.
func (t *task) runWithHeader(cmd command, header []byte, dialect record.Dialect,
	feed func(*lineWriter) error, take func(line []byte) error,
) error {
	if header == nil {
		return t.run(cmd, feed, take)
	}
	out := &headedOutput{task: t, given: header, dialect: dialect, take: take}
	if err := t.run(cmd, feed, out.takeLine); err != nil {
		return err
	}
	return out.finish()
}

// A headedOutput parts the lines of one start into a header, if it has one, and data.
type headedOutput struct {
	*task
	given   []byte // the header that the command got
	dialect record.Dialect
	take    func(line []byte) error
	rows    int

	// A single name may as well be data. It is a header if other lines follow, of which
	// the first is no name and none is the same.
	singleName []byte

	// Under a header with all the names, a row may span lines as those of the input do.
	joinsRows, inQuotes bool
	row                 []byte
}

func (o *headedOutput) takeLine(line []byte) error {
	if o.joinsRows {
		_, o.inQuotes = o.dialect.GoesOn(line, o.inQuotes)
	}
	startsWrappedHeader := o.rows == 0 && bytes.HasPrefix(o.given, slices.Concat(o.row, line, []byte("\n")))
	if startsWrappedHeader || o.inQuotes && len(o.row) <= o.lineLimit {
		o.row = append(append(o.row, line...), '\n')
		return nil
	}
	if len(o.row) > 0 {
		line, o.row = append(o.row, line...), o.row[:0]
	}
	return o.takeRow(line)
}

func (o *headedOutput) takeRow(row []byte) error {
	switch o.rows++; {
	case o.rows == 1:
		return o.takeFirstRow(row)
	case o.singleName == nil:
	case o.rows == 2:
		takeFirst, first := o.setHeader, o.singleName
		if _, others, _ := o.dialect.CountNames(row, o.given); others == 0 {
			takeFirst, o.singleName = o.take, nil
		}
		if err := takeFirst(first); err != nil {
			return err
		}
	case bytes.Equal(row, o.singleName):
		return &engine.UserError{
			Err: fmt.Errorf("the first line of output, %s, is a name of the header, and so was taken for the "+
				"output's header; but it comes again", printable.Short(row, 80)),
			Hint:     "if it is data, print a tab after it; if it is a header, print it just once",
			FailsJob: true,
		}
	}
	return o.take(row)
}

func (o *headedOutput) takeFirstRow(row []byte) error {
	names, others, hasAll := o.dialect.CountNames(row, o.given)
	isWhole := record.SameHeader(row, o.given) || names > 1 && hasAll
	isStated := o.engine.OutputHeader != "" && record.SameHeader(row, []byte(o.engine.OutputHeader))
	switch o.joinsRows = o.dialect.Quoted && isWhole; {
	case isWhole, isStated, names > 1 && others == 0:
		return o.setHeader(row)
	case names == 1 && others == 0:
		o.singleName = bytes.Clone(row)
		return nil
	}
	return o.take(row)
}

func (o *headedOutput) finish() error {
	if len(o.row) > 0 {
		if err := o.takeRow(o.row[:len(o.row)-1]); err != nil {
			return err
		}
	}
	if o.rows != 1 || o.singleName == nil {
		return nil
	}
	o.engine.WarnOnce("single-name", fmt.Sprintf("a start printed only %s, a name of its header, which is kept as data; "+
		"if it is a header, give it to --output-header", printable.Short(o.singleName, 80)))
	return o.take(o.singleName)
}

// setHeader passes on the first header that it gets, and ignores nil.
func (t *task) setHeader(line []byte) error {
	if line == nil || t.header != nil {
		return checkSameHeader(t.header, line)
	}
	t.header = bytes.Clone(line)
	return t.passHeader(line)
}

func checkSameHeader(first, other []byte) error {
	if first == nil || other == nil || record.SameHeader(first, other) {
		return nil
	}
	return &engine.UserError{
		Err: fmt.Errorf("the mapper printed two headers, %s and %s, so its rows do not have the same columns",
			printable.Short(first, 200), printable.Short(other, 200)),
		Hint:     "make it print the same columns for each file or, if rows of several kinds are meant, no header",
		FailsJob: true,
	}
}

func sendHeader(out *engine.Output, line []byte) error {
	for partition := range out.Partitions() {
		if err := out.AddNote(partition, append([]byte(headerNote), line...)); err != nil {
			return err
		}
	}
	return nil
}

// headerIn returns the header that a reducer's notes hold, or nil.
func headerIn(notes [][]byte) (header []byte, err error) {
	for _, note := range notes {
		line, isHeader := bytes.CutPrefix(note, []byte(headerNote))
		if isHeader && header == nil {
			header = line
		} else if isHeader && err == nil {
			err = checkSameHeader(header, line)
		}
	}
	return header, err
}

// writeHeader ignores nil.
func (w *lineWriter) writeHeader(header []byte) error {
	if header == nil {
		return nil
	}
	return w.writeLine(header)
}
