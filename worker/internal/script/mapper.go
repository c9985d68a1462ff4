package script

import (
	"bufio"
	"cmp"
	"io"
	"strconv"

	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/input/record"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// runMapper starts the mapper once for each file, so that the variables that
// name the file are always true.
func (t *task) runMapper(in *engine.Records, emit pairFunc) error {
	var records, size int64
	take := func(line []byte) error {
		key, tail := line, []byte(nil)
		if t.rowCells == nil {
			key, tail = t.mapOutput.split(line)
		}
		records++
		size += int64(len(key) + len(valueOf(tail)))
		return emit(key, tail)
	}
	for in.NextFile() {
		if err := t.mapFile(in, take); err != nil {
			return err
		}
	}
	t.engine.Add(pb.StandardCounter_MAP_OUTPUT_RECORDS, records)
	t.engine.Add(pb.StandardCounter_MAP_OUTPUT_BYTES, size)
	return nil
}

func (t *task) mapFile(in *engine.Records, take func(line []byte) error) error {
	file := in.File()
	header := t.headerOf(file)
	if t.mapper == nil {
		if err := t.setHeader(header); err != nil {
			return err
		}
		return t.passRecords(in, take)
	}
	if saved, err := t.engine.TakeSaved(file.Name); saved != nil || err != nil {
		lines := &lineSplitter{options: t.options, take: take}
		if in.Next() && err == nil {
			_, err = io.Copy(lines, saved)
		}
		return cmp.Or(err, lines.finish())
	}
	cmd := *t.mapper
	cmd.env, cmd.cursor, cmd.file = fileVariables(file), in.Cursor, file.Name
	return t.runWithHeader(cmd, header, *cmp.Or(file.Dialect, &record.Dialect{}), func(w *lineWriter) error {
		if file.Open == nil {
			return t.feedWithHeader(w, in)
		}
		if !in.Next() {
			return nil
		}
		return t.copyFile(w, file)
	}, take)
}

// headerOf returns the header that commands are to get, or nil.
func (t *task) headerOf(file *input.File) []byte {
	if !t.keepHeader {
		return nil
	}
	return file.Header
}

func (t *task) feedWithHeader(w *lineWriter, in *engine.Records) error {
	if err := w.writeHeader(t.headerOf(in.File())); err != nil {
		return err
	}
	return t.feedRecords(w, in)
}

// passRecords stands in for a mapper. A record of several lines stays one, except
// under Hadoop's rules, which do what cat would.
func (t *task) passRecords(in *engine.Records, take func(line []byte) error) error {
	if t.hadoopLines || t.showInputKey || t.keyValueInput != nil {
		w := &lineWriter{options: t.options, Writer: bufio.NewWriter(&lineSplitter{options: t.options, take: take})}
		if err := t.feedRecords(w, in); err != nil {
			return err
		}
		return w.Flush()
	}
	if t.rowCells = nil; in.File().Dialect != nil && t.order.fields != nil {
		t.rowCells = &record.Cells{Dialect: *in.File().Dialect}
	}
	for in.Next() {
		if err := take(in.Record()); err != nil {
			return err
		}
	}
	return nil
}

func (t *task) feedRecords(w *lineWriter, in *engine.Records) error {
	offset := make([]byte, 0, 20)
	for in.Next() {
		err := w.beginItem()
		switch {
		case err != nil:
		case t.mapsKeysOnly && t.keyValueInput != nil:
			key, _ := t.keyValueInput.split(in.Record())
			err = w.writeLine(key)
		case t.mapsKeysOnly:
			err = w.writeLine(strconv.AppendInt(offset, in.Offset(), 10))
		case t.keyValueInput != nil && t.showInputKey:
			key, tail := t.keyValueInput.split(in.Record())
			err = w.writePair(key, tail, t.mapInputSeparator)
		case t.keyValueInput != nil:
			_, tail := t.keyValueInput.split(in.Record())
			err = w.writeLine(valueOf(tail))
		case t.showInputKey:
			err = w.writeLine(strconv.AppendInt(offset, in.Offset(), 10), t.mapInputSeparator, in.Record())
		case in.Unended():
			_, err = w.Write(in.Record())
		default:
			err = w.writeLine(in.Record())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// copyFile writes the bytes of a whole file.
func (t *task) copyFile(w io.Writer, whole *input.File) error {
	file, err := whole.Open(t.engine.Context())
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}
