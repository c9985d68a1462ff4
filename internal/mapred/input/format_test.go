package input

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/storage/memfs"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// An item is a record with all that a Reader says of it.
type item struct {
	file, header, data string
	line               int64
}

// A reading is what a job's maps together get from their input.
type reading struct {
	items    []item
	warnings map[string]string // the first of each topic
	err      error
}

// readStored plans a file, and reads every split.
func readStored(t failer, path, stored string, settings config.Settings) reading {
	t.Helper()
	fsys := memfs.New()
	got := reading{warnings: map[string]string{}}
	for _, split := range plan(t, fsys, []storage.Info{put(t, fsys, path, stored)}, settings, 0) {
		if got.addSplit(t, fsys, split, settings); got.err != nil {
			break
		}
	}
	return got
}

func (got *reading) addSplit(t failer, fsys storage.FS, split *pb.Split, settings config.Settings) {
	reader := New(fsys, settings).NewReader(t.Context(), split.Ranges...)
	defer reader.Close()
	reader.Warn = func(topic, text string) {
		if got.warnings[topic] == "" {
			got.warnings[topic] = text
		}
	}
	for reader.NextFile() {
		for reader.Next() {
			file, record := reader.File(), reader.Record()
			line := record.Line
			if line == 0 {
				lines, err := New(fsys, settings).LineNumbers(t.Context(), file.Range, []int64{record.Offset})
				if err != nil {
					t.Fatalf("%v", err)
				}
				line = lines[0]
			}
			got.items = append(got.items, item{file.Name, string(file.Header), string(record.Data), line})
		}
	}
	got.err = reader.Err()
}

func (got *reading) records() (records []string) {
	for _, item := range got.items {
		records = append(records, item.data)
	}
	return records
}

func checkRecords(t failer, got reading, want ...string) {
	t.Helper()
	if got.err != nil || !slices.Equal(got.records(), want) {
		t.Fatalf("got %.200q, %v; want %.200q", got.records(), got.err, want)
	}
}

// with returns settings with one more.
func with[T any](settings config.Settings, setting config.Setting[T], value any) config.Settings {
	more := config.Settings{}
	maps.Copy(more, settings)
	more[setting.Name] = fmt.Sprint(value)
	return more
}

var (
	asCSV = with(nil, config.RecordFormat, "csv")
	asTSV = with(nil, config.RecordFormat, "tsv")
)

func checkEverySplitSize(t failer, stored string, settings config.Settings, want []item) {
	t.Helper()
	for size := 1; size <= len(stored); size++ {
		got := readStored(t, "/f", stored, with(settings, config.SplitSize, size))
		if got.err != nil || !slices.Equal(got.items, want) {
			t.Fatalf("%q in splits of %d with %v:\n got %#v, %v\nwant %#v",
				stored, size, settings, got.items, got.err, want)
		}
	}
}

func drawText(t *rapid.T, most int, pieces ...string) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, most).Draw(t, "text"), "")
}

// drawTitle returns a byte-order mark or none, and the lines that --skip-lines is to leave out.
func drawTitle(t *rapid.T, settings config.Settings) (string, config.Settings) {
	lines := rapid.IntRange(0, 2).Draw(t, "title lines")
	title := drawText(t, 1, "\ufeff")
	for range lines {
		title += drawText(t, 2, "t", `"`, ",") + "\n"
	}
	return title, with(settings, config.SkipLines, lines)
}

func drawCSV(t *rapid.T, delimiter string) string {
	var text strings.Builder
	for range rapid.IntRange(0, 5).Draw(t, "rows") {
		cells := make([]string, rapid.IntRange(1, 3).Draw(t, "cells"))
		for i := range cells {
			cells[i] = drawText(t, 2, "a", " ", "é")
			if rapid.Bool().Draw(t, "quoted") {
				looksLikeARow := "\n" + `""1""` + delimiter + "2\n"
				cells[i] = `"` + drawText(t, 3, "b", `""`, delimiter, "\n", "\r\n", looksLikeARow) + `"`
			}
		}
		text.WriteString(strings.Join(cells, delimiter))
		text.WriteString(rapid.SampledFrom([]string{"\n", "\r\n", "\n\n", "\r\n\r\n"}).Draw(t, "row end"))
	}
	if rapid.Bool().Draw(t, "no last line end") {
		return strings.TrimRight(text.String(), "\r\n")
	}
	return text.String()
}

// rowsByLibrary returns the bytes, line and cells of each row, as encoding/csv finds them.
func rowsByLibrary(t failer, text, delimiter string) (rows []item, cells [][]string) {
	library := csv.NewReader(strings.NewReader(text))
	library.Comma, library.FieldsPerRecord = []rune(delimiter)[0], -1
	for {
		start := library.InputOffset()
		row, err := library.Read()
		if errors.Is(err, io.EOF) {
			return rows, cells
		}
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		line, _ := library.FieldPos(0)
		data := strings.Trim(text[start:library.InputOffset()], "\r\n")
		rows, cells = append(rows, item{file: "/f", data: data, line: int64(line)}), append(cells, row)
	}
}

// underHeader moves rows below a title, and makes the first their header unless the mode is "none".
func underHeader(rows []item, title, mode string) []item {
	header := ""
	if mode != "none" && len(rows) > 0 {
		header, rows = rows[0].data, rows[1:]
	}
	for i := range rows {
		rows[i].header = header
		rows[i].line += int64(strings.Count(title, "\n"))
	}
	return rows
}

var headerModes = rapid.SampledFrom([]string{"keep", "drop", "none"})

func TestEverySplitSizeGivesEachCSVRowOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		delimiter := rapid.SampledFrom([]string{",", ";", "\t", "§"}).Draw(t, "delimiter")
		mode, text := headerModes.Draw(t, "header"), drawCSV(t, delimiter)
		title, settings := drawTitle(t, with(with(asCSV, config.CellDelimiter, delimiter), config.Header, mode))
		rows, cells := rowsByLibrary(t, text, delimiter)

		splitter := Cells{Dialect: DialectOf(settings)}
		for i, row := range rows {
			got, err := splitter.Split([]byte(row.data))
			if err != nil || fmt.Sprintf("%q", got) != fmt.Sprintf("%q", cells[i]) {
				t.Fatalf("the cells of %q are %q, %v; want %q", row.data, got, err, cells[i])
			}
		}
		want := underHeader(rows, title, mode)
		checkEverySplitSize(t, title+text, settings, want)
		if got := readStored(t, "/f", gzipped(title+text), settings); got.err != nil || !slices.Equal(got.items, want) {
			t.Fatalf("compressed: got %#v, %v; want %#v", got.items, got.err, want)
		}
	})
}

// The planner passes over rows with no quote in bulk, and must count their lines.
func TestCutsAmongRowsWithFewQuotes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := []string{"1,2", "a longer cell,,and more,", "", `5" disk`, "\"x\n1,2\r\n3,4\r\",y"}
		var text string
		for _, row := range rapid.SliceOfN(rapid.SampledFrom(rows), 0, 30).Draw(t, "rows") {
			text += row + rapid.SampledFrom([]string{"\n", "\n", "\r\n", "\r\n", "\r"}).Draw(t, "row end")
		}
		uncut := readStored(t, "/f", text, asCSV)
		cut := readStored(t, "/f", text, with(asCSV, config.SplitSize, rapid.IntRange(1, 200).Draw(t, "split")))
		if cut.err != nil || uncut.err != nil || !slices.Equal(cut.items, uncut.items) {
			t.Fatalf("%q:\n got %#v, %v\nwant %#v, %v", text, cut.items, cut.err, uncut.items, uncut.err)
		}
	})
}

func TestCellsOfLongRows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := make([]string, rapid.IntRange(2, 12).Draw(t, "cells"))
		for i := range want {
			// The bytes of - and ¬ differ from a comma in one bit.
			want[i] = drawText(t, 4, "a", "-", "bcdefgh", "¬", ",", `"`)
		}
		var row strings.Builder
		if err := csv.NewWriter(&row).WriteAll([][]string{want}); err != nil {
			t.Fatalf("%v", err)
		}
		splitter := Cells{Dialect: DialectOf(asCSV)}
		got, err := splitter.Split([]byte(strings.TrimSuffix(row.String(), "\n")))
		if err != nil || fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
			t.Fatalf("the cells of %q are %q, %v", row.String(), got, err)
		}
	})
}

func TestEverySplitSizeGivesEachTSVRowOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		mode := headerModes.Draw(t, "header")
		title, settings := drawTitle(t, with(asTSV, config.Header, mode))
		text := drawText(t, 25, "a", "\t", `"`, "\n", "\r\n")
		var rows []item
		for i, line := range lineEnd.Split(text, -1) {
			if line != "" {
				rows = append(rows, item{file: "/f", data: line, line: int64(i + 1)})
			}
		}
		checkEverySplitSize(t, title+text, settings, underHeader(rows, title, mode))
	})
}

func TestEverySplitSizeGivesEachGroupOfLinesOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		perRecord := rapid.IntRange(1, 4).Draw(t, "lines in a record")
		title, settings := drawTitle(t, with(nil, config.RecordLines, perRecord))
		ending := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end")
		text := ""
		var want []item
		for i := range rapid.IntRange(0, 5).Draw(t, "records") {
			lines := make([]string, perRecord)
			for j := range lines {
				lines[j] = drawText(t, 3, "@", "+", "A")
			}
			text += strings.Join(lines, ending) + ending
			want = append(want, item{file: "/f", data: strings.Join(lines, "\n"), line: int64(i*perRecord + 1)})
		}
		checkEverySplitSize(t, title+text, settings, underHeader(want, title, "none"))
	})
}

func TestEverySplitSizeGivesEachWholeFileOnce(t *testing.T) {
	contents := []string{"", "a\r\nb", gzipped(twoLines), "PAR1\x00", "\xff\xfea\x00"}
	fsys := memfs.New()
	var files []storage.Info
	for i, content := range contents {
		files = append(files, put(t, fsys, "/"+strconv.Itoa(i)+".gz", content))
	}
	for size := 1; size <= len(strings.Join(contents, "")); size++ {
		settings := with(with(nil, config.RecordFormat, "file"), config.SplitSize, size)
		var got []string
		for _, split := range plan(t, fsys, files, settings, 0) {
			reader := New(fsys, settings).NewReader(t.Context(), split.Ranges...)
			for reader.NextFile() {
				for reader.Next() {
					file, err := OpenWhole(t.Context(), fsys, reader.File().Range)
					must(t, err)
					content, err := io.ReadAll(file)
					must(t, err, file.Close())
					got = append(got, string(content))
				}
			}
			must(t, reader.Err())
		}
		if !slices.Equal(got, contents) {
			t.Fatalf("splits of %d gave %q, want %q", size, got, contents)
		}
	}
}

func TestQuoteInsideACellIsText(t *testing.T) {
	checkRecords(t, readStored(t, "/f", "id,size\n1,5\" disk\n2,3\" disk\n", asCSV), `1,5" disk`, `2,3" disk`)
}

func TestTextThatIsNotOfItsFormat(t *testing.T) {
	fourLines := with(nil, config.RecordLines, 4)
	for _, c := range []struct {
		text     string
		settings config.Settings
		says     string
	}{
		{"a,b\n1,2\n3,\"x\n4,y\n", asCSV, "line 3 opens a quote that never closes"},
		{"a,b\n1,\"x\n2,y\n3,\"z\"\n", asCSV, "the next quote, in line 4"},
		{"a,b\n1,\"x\n" + strings.Repeat("2,y\n", 20), with(asCSV, config.RecordLimit, 16), "not close within 16"},
		{"1\n2\n3\n4\n5\n6\n", fourLines, "after 2 of the 4 lines of the record at line 5"},
		{"111\n222\n333\n444\n", with(fourLines, config.RecordLimit, 10), config.RecordLimit.Name},
	} {
		for size := 1; size <= len(c.text); size++ {
			got := readStored(t, "/f", c.text, with(c.settings, config.SplitSize, size))
			checkError(t, got.err, errBadFile, "/f", c.says)
		}
	}
}

func TestEncodings(t *testing.T) {
	for _, c := range []struct{ name, stored, want string }{
		{"latin1", "caf\xe9 \x80\n", "café \u0080"},
		{"Windows-1252", "caf\xe9 \x80\n", "café €"},
		{"shift_jis", "\x93\xfa\x96\x7b\n", "日本"},
		{"utf-16le", "\xe9\x00\n\x00", "é"},
		{"utf-16be", "\x00\xe9\x00\n", "é"},
		{"utf-32be", "\x00\x00\x00\xe9", "é"},
		{"cp037", "\xc1\x25", "A"},
		{"", "\xff\xfe\x00\x00\xe9\x00\x00\x00", "é"},
		{"", "caf\xe9\n", "caf\xe9"},
		{"latin1", "\ufeffé\n", "é"}, // A mark beats the flag.
		{"latin1", "\xfe\xff\x00\xe9", "é"},
	} {
		settings := with(with(nil, config.Encoding, c.name), config.SplitSize, 1)
		checkRecords(t, readStored(t, "/f", c.stored, settings), c.want)
		checkRecords(t, readStored(t, "/f", gzipped(c.stored), settings), c.want)
	}
}

func TestWarnings(t *testing.T) {
	for _, c := range []struct {
		stored   string
		settings config.Settings
		says     string // "" for no warning
	}{
		{"a\x00\n\x00", nil, "--encoding"},
		{"a\x00b\x00", with(nil, config.RecordDelimiter, "\x00"), ""},
		{"a\nb\rc\n", nil, config.RecordDelimiter.Name},
		{"a\rb\rc", nil, ""},
		{"a\r\nb\n", nil, ""},
		{"a,b\n1,\"x\ry\"\n", asCSV, ""},
		{"a\tb\n1\tx\ry\n", with(asTSV, config.RecordDelimiter, "\n"), ""},
		{"a\xff\n", with(nil, config.Encoding, "utf-8"), "U+FFFD"},
		{"a;b\n1;2\n", asCSV, "--delimiter"},
		{"a,b\n1,2\n", asTSV, "--delimiter"},
		{"Sales\na,b\n1,2\n", asCSV, "--skip-lines"},
		{"Sales,,\na,b,c\n1,2,3\n", asCSV, "--skip-lines"},
		{"a,b\n1,2\n,\n", asCSV, "empty cells at offset 8"},
		{"a,b\n1,2\n  \n", asCSV, "empty cells at offset 8"},
		{"a\tb\n1\t\"x, y\"\n", asTSV, "--format csv --delimiter"},
		{"a\tb\n1\t5\" disk\n", asTSV, ""},
		{"a\n1\n", asCSV, ""},
	} {
		must(t, CheckSettings(c.settings))
		got := readStored(t, "/f", c.stored, c.settings)
		must(t, got.err)
		checkWarning(t, got, "/f", c.says)
	}
}

// checkWarning demands one warning, about a file, or none if says is "".
func checkWarning(t *testing.T, got reading, file, says string) {
	t.Helper()
	warnings := slices.Collect(maps.Values(got.warnings))
	if says == "" && len(warnings) == 0 {
		return
	}
	if says == "" || len(warnings) != 1 || !strings.HasPrefix(warnings[0], file+" ") ||
		!strings.Contains(warnings[0], says) {
		t.Errorf("%q: got the warnings %q, want %q about %s", got.records(), warnings, says, file)
	}
}

func TestRowsAllocateNothing(t *testing.T) {
	fsys := memfs.New()
	file := put(t, fsys, "/f", "a,b\n"+strings.Repeat("1,\"x\"\"\ny\"\n", 1000))
	reader, err := open(t.Context(), fsys, whole(file), asCSV)
	must(t, err)
	defer reader.Close()
	if allocations := testing.AllocsPerRun(900, func() { reader.Next() }); allocations != 0 || reader.Err() != nil {
		t.Errorf("%v allocations for a row, and the error %v", allocations, reader.Err())
	}
}
