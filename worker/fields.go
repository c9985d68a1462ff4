package worker

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/input/record"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// Field returns the current row's cell under a name of its file's header,
// unquoted. The cell is valid until Map returns. The job must be run with --format
// csv, tsv or auto.
//
// A name that the header lacks fails the job. A row that lacks the cell, or has
// more cells than the header, fails like an error of Map, and can be skipped. In
// both cases Field returns nil.
func (m *Mapper[V]) Field(name string) []byte {
	cell, err := m.row.cellNamed(name)
	if err != nil {
		m.fail(err)
	}
	return cell
}

// FieldAt is [Mapper.Field] for the cell at an index, from 0. It needs no header.
func (m *Mapper[V]) FieldAt(index int) []byte {
	cell, err := m.row.cellAt(index)
	if err != nil {
		m.fail(err)
	}
	return cell
}

// A row is the current record as cells. It is cut only if a cell is asked for.
type row struct {
	in *engine.Records

	splitter record.Cells
	cells    [][]byte // nil until the current record has been cut
	// The header's names, and their indexes. A name that it has twice is ambiguous.
	names   int
	columns map[string]int // nil until the current file's header has been cut
	// asked holds the first names that the job has asked for in this file. A job asks
	// for the same few in every row, and comparing is faster than hashing.
	asked []column
}

type column struct {
	name  string
	index int
}

const maxAsked = 8

const ambiguous = -1

func (r *row) startFile() { r.columns, r.asked, r.cells = nil, r.asked[:0], nil }

func (r *row) startRecord() { r.cells = nil }

func (r *row) cellNamed(name string) ([]byte, error) {
	if err := r.cut(); err != nil {
		return nil, err
	}
	index, known := r.indexOf(name)
	if !known || index == ambiguous {
		return nil, r.noSuchName(name, known)
	}
	hasText := func(cell []byte) bool { return len(cell) > 0 }
	if len(r.cells) > r.names && slices.ContainsFunc(r.cells[r.names:], hasText) {
		return nil, badRow(fmt.Errorf("the row has %d cells and the header %d, "+
			"so a cell may hold a delimiter that is not in quotes",
			len(r.cells), r.names))
	}
	return r.cellAt(index)
}

func (r *row) indexOf(name string) (index int, known bool) {
	for _, asked := range r.asked {
		if asked.name == name {
			return asked.index, true
		}
	}
	index, known = r.columns[name]
	if known && len(r.asked) < maxAsked {
		r.asked = append(r.asked, column{name, index})
	}
	return index, known
}

func (r *row) cellAt(index int) ([]byte, error) {
	if err := r.cut(); err != nil {
		return nil, err
	}
	if index < 0 || index >= len(r.cells) {
		return nil, badRow(fmt.Errorf("the row has %s, and so none at index %d",
			printable.Count(len(r.cells), "cell"), index))
	}
	return r.cells[index], nil
}

func (r *row) cut() error {
	if r.cells != nil {
		return nil
	}
	return r.cutRecord()
}

func (r *row) cutRecord() error {
	if r.columns == nil {
		if err := r.cutHeader(); err != nil {
			return err
		}
	}
	cells, err := r.splitter.Split(r.in.Record())
	if err != nil {
		return badRow(err)
	}
	r.cells = cells
	return nil
}

func (r *row) cutHeader() error {
	switch file := r.in.File(); {
	case file == nil:
		return &engine.UserError{
			Err:      errors.New("the job asks for a cell outside Map, where there is no row"),
			FailsJob: true,
		}
	case file.Dialect == nil:
		return &engine.UserError{
			Err:      fmt.Errorf("the job asks for a cell of a row, and the records of %s are not rows", printable.Line(file.Name)),
			Hint:     "run it with --format csv or --format tsv",
			FailsJob: true,
		}
	}
	r.splitter.Dialect = *r.in.File().Dialect
	r.columns = map[string]int{}
	header := r.in.File().Header
	if header == nil {
		return nil
	}
	names, _ := r.splitter.Split(header) // A name after a fault is reported as missing.
	for index, name := range names {
		if _, twice := r.columns[string(name)]; twice {
			index = ambiguous
		}
		r.columns[string(name)] = index
	}
	r.names = len(names)
	return nil
}

func (r *row) noSuchName(name string, twice bool) error {
	file := r.in.File()
	header := printable.Short(file.Header, 300)
	failure := &engine.UserError{
		Err: fmt.Errorf("the header of %s has no cell %q; it is: %s", printable.Line(file.Name), name, header),
		Hint: "check the name; if another character parts the cells give --delimiter, " +
			"and if that is a title give --skip-lines",
		FailsJob: true,
	}
	switch {
	case twice:
		failure.Err = fmt.Errorf("the header of %s has %q more than once; it is: %s",
			printable.Line(file.Name), name, header)
		failure.Hint = "use FieldAt"
	case file.Header == nil:
		failure.Err = fmt.Errorf("the job asks for the cell %q, and under --header none cells have no names", name)
		failure.Hint = "use FieldAt, or --header keep"
	}
	return failure
}

func badRow(err error) error { return &engine.UserError{Err: err, FromRecord: true} }
