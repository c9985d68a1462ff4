package script

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// Each map that has lines tells the first reducer whether any has all the fields that
// --group-by and --sort-by name.
const hasFieldsNote, lacksFieldsNote = "fields:all", "fields:too few"

// checkingFields makes a run with no shuffle, as in a search, fail on the same lines as the job.
func (t *task) checkingFields(emit pairFunc) pairFunc {
	if t.order.fields == nil {
		return emit
	}
	return func(key, tail []byte) error {
		if _, err := t.fieldsOf(key, tail); err != nil {
			return err
		}
		return emit(key, tail)
	}
}

// fieldsOf returns a key as its fields are counted. It refuses a line that cannot be ordered as the job asks.
func (t *task) fieldsOf(key, tail []byte) ([]byte, error) {
	fields, specs, separator := key, t.order.fields, t.order.fieldSeparator
	if t.rowCells != nil {
		cells, err := t.rowCells.Split(key)
		if err != nil {
			return nil, &engine.UserError{Err: fmt.Errorf("cannot order the row %s: %w", printable.Short(key, 200), err), FromRecord: true}
		}
		t.rowFields = joinCells(t.rowFields[:0], cells[:min(len(cells), specs.LastField())], separator)
		fields = t.rowFields
	}
	if t.fieldsNote != hasFieldsNote {
		if t.fieldsNote = lacksFieldsNote; bytes.Count(fields, separator)+1 >= specs.LastField() {
			t.fieldsNote = hasFieldsNote
		}
	}
	field := specs.NonNumber(fields, separator)
	if field == nil {
		return fields, nil
	}
	return nil, &engine.UserError{
		Err: fmt.Errorf(`--sort-by takes "%s" as a number, and it is none, in the line %s`,
			printable.Short(field, 80), printable.Short(t.appendLine(nil, key, tail, separator), 200)),
		Hint: "make a mapper print plain numbers, such as 1300.25, or an empty field; " +
			"if that line is a header, give --format or --skip-lines",
		FromRecord: true,
	}
}

// joinCells makes fields of cells, in the same order. A cell may hold the separator, so its
// first byte becomes two that sort just below it, and the byte below it becomes two as well.
func joinCells(line []byte, cells [][]byte, separator []byte) []byte {
	first := separator[0]
	for i, cell := range cells {
		if i > 0 {
			line = append(line, separator...)
		}
		for _, b := range cell {
			if b == first || b == first-1 {
				line, b = append(line, first-1), b+2
			}
			line = append(line, b)
		}
	}
	return line
}

func (o *order) checkFieldsExist(notes [][]byte) error {
	has := func(wanted string) bool {
		return slices.ContainsFunc(notes, func(note []byte) bool { return string(note) == wanted })
	}
	if has(hasFieldsNote) || !has(lacksFieldsNote) {
		return nil
	}
	return &engine.UserError{
		Err: fmt.Errorf("no line has the field %d that --group-by or --sort-by names", o.fields.LastField()),
		Hint: "the fields of a mapper's lines are parted by tabs; " +
			"to count the cells of rows, give --format csv and no mapper",
		FailsJob: true,
	}
}
