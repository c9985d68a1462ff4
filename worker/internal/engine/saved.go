package engine

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"iter"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/skipreport"
)

// A savedItem is something skipped, as input for another job: some text, for a file of the
// output that has this name and begins with this preamble.
type savedItem struct {
	name           string
	preamble, text []byte
}

func savedRecord(in *input.Input, file *input.File, data []byte) (item savedItem) {
	if file.Open != nil {
		return savedFile(file.Name)
	}
	item.name, item.preamble, item.text = in.Save(file, data)
	return item
}

// savedKeyLine appends to line.
func savedKeyLine(t *Task, line []byte) savedItem {
	return savedItem{name: skipreport.Keys, text: append(line, cmp.Or(config.RecordDelimiter.Get(t.Settings), "\n")...)}
}

func savedFile(name string) savedItem {
	return savedItem{name: skipreport.Files, text: []byte(name + "\n")}
}

// addSaved stages a piece for each run of items that go to the same file. It holds one item
// at a time.
func (s *stage) addSaved(ctx context.Context, items iter.Seq[savedItem]) error {
	next, stop := iter.Pull(items)
	defer stop()
	for item, more := next(); more; {
		name, preamble := item.name, item.preamble
		err := s.add(ctx, name, func(w io.Writer) error {
			for ; more && item.name == name && bytes.Equal(item.preamble, preamble); item, more = next() {
				if _, err := w.Write(item.text); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		s.files[len(s.files)-1].Preamble = preamble
	}
	return nil
}
