package fscmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
)

// An entry is a line of a listing.
type entry struct {
	Path        string    `json:"path"`
	Directory   bool      `json:"directory"`
	Size        int64     `json:"size"`
	Replication int       `json:"replication"`
	BlockSize   int64     `json:"block_size"`
	Modified    time.Time `json:"modified"`

	mode, owner, group string
}

// entry gives an item of the store a fixed owner and group, since it has none.
func (i item) entry() entry {
	e := entry{
		Path: i.String(), Directory: i.IsDir(), Size: i.Size(), Modified: i.ModTime(),
		Replication: i.layout().Replication, BlockSize: i.layout().BlockSize,
		mode: (i.Mode() & (fs.ModeDir | fs.ModePerm)).String(), owner: "mrmini", group: "supergroup",
	}
	if system, isLocal := i.Sys().(*syscall.Stat_t); isLocal {
		e.owner, e.group = fmt.Sprint(system.Uid), fmt.Sprint(system.Gid)
		if owner, err := user.LookupId(e.owner); err == nil {
			e.owner = owner.Username
		}
		if group, err := user.LookupGroupId(e.group); err == nil {
			e.group = group.Name
		}
	}
	return e
}

// layout gives a local file the one that Hadoop does.
func (i item) layout() hdfsmini.Layout {
	if layout, inStore := i.Sys().(hdfsmini.Layout); inStore {
		return layout
	}
	return hdfsmini.Layout{Replication: 1, BlockSize: 32 << 20}
}

// number writes n as Hadoop does, with -h as in "2.6 K".
func (c *call) number(n int64) string {
	if !c.has("human") || n < 1024 {
		return strconv.FormatInt(n, 10)
	}
	unit, letters := int64(1024), "KMGTPE"
	for len(letters) > 1 && float64(n)/float64(unit) >= 1023.95 {
		unit, letters = unit*1024, letters[1:]
	}
	if n%unit == 0 {
		return fmt.Sprintf("%d %c", n/unit, letters[0])
	}
	return fmt.Sprintf("%.1f %c", float64(n)/float64(unit), letters[0])
}

// size is number for ls and du, which in our dialect write "2.6 KiB".
func (c *call) size(n int64) string {
	if c.has("human") && !c.hadoop {
		return config.FormatSize(n)
	}
	return c.number(n)
}

func (c *call) ls(ctx context.Context) error {
	c.order = c.listOrder
	all := []entry{}
	err := c.eachItem(ctx, c.args, func(top item) (err error) {
		var items []item
		heading := ""
		switch {
		case !top.IsDir() || c.has("directory"):
			items = []item{top}
		case c.has("recursive"):
			err = c.walk(ctx, top, func(i item) { items = append(items, i) })
			items = items[1:]
		default:
			if items, err = c.contents(ctx, top); len(items) > 0 && !c.has("paths") {
				heading = fmt.Sprintf("Found %d items\n", len(items))
			}
		}
		var entries []entry
		for _, i := range items {
			entries = append(entries, i.entry())
		}
		if c.has("json") {
			all = append(all, entries...)
			return err
		}
		_, failure := io.WriteString(c.Stdout, heading+c.layOut(entries))
		return errors.Join(err, failure)
	})
	if c.has("json") {
		return errors.Join(err, c.PrintJSON(all))
	}
	return err
}

func (c *call) listOrder(a, b item) int {
	if c.has("reverse") {
		a, b = b, a
	}
	switch {
	case c.has("time"):
		return b.ModTime().Compare(a.ModTime())
	case c.has("size"):
		return cmp.Compare(b.Size(), a.Size())
	}
	return byPath(a, b)
}

// layOut has Hadoop's columns.
func (c *call) layOut(entries []entry) string {
	var text strings.Builder
	ownerWidth, groupWidth, sizeWidth := 0, 0, 10
	for _, e := range entries {
		ownerWidth, groupWidth = max(ownerWidth, len(e.owner)), max(groupWidth, len(e.group))
		sizeWidth = max(sizeWidth, len(c.size(e.Size)))
	}
	for _, e := range entries {
		replication := strconv.Itoa(e.Replication)
		if e.Directory {
			replication = "-"
		}
		if !c.has("paths") {
			fmt.Fprintf(&text, "%s %3s %-*s %-*s %*s %s ", e.mode, replication, ownerWidth, e.owner,
				groupWidth, e.group, sizeWidth, c.size(e.Size), e.Modified.Format("2006-01-02 15:04"))
		}
		if c.has("question-marks") {
			e.Path = strings.Map(printableOrQuestionMark, e.Path)
		} else if !c.hadoop {
			e.Path = printable.Line(e.Path)
		}
		fmt.Fprintln(&text, e.Path)
	}
	return text.String()
}

func printableOrQuestionMark(char rune) rune {
	if unicode.IsPrint(char) {
		return char
	}
	return '?'
}

// A diskUsage is the size of the files at or under a path, before replication.
type diskUsage struct {
	Path  string `json:"path"`
	Size  int64  `json:"size"`
	Files int64  `json:"files"`

	dirs, replicated int64
}

// measure sums up each item that the arguments name or, unless it is to
// summarize, each entry of those that are directories.
func (c *call) measure(ctx context.Context, summarize bool) ([]diskUsage, error) {
	usages := []diskUsage{}
	sumUp := func(top item) error {
		usage := diskUsage{Path: top.String()}
		err := c.walk(ctx, top, func(i item) {
			if i.IsDir() {
				usage.dirs++
			} else {
				usage.replicated += i.Size() * int64(i.layout().Replication)
				usage.Size += i.Size()
				usage.Files++
			}
		})
		if err == nil {
			usages = append(usages, usage)
		}
		return err
	}
	err := c.eachItem(ctx, c.args, func(top item) error {
		if summarize {
			return sumUp(top)
		}
		items, err := c.contents(ctx, top)
		return errors.Join(err, each(ctx, items, sumUp))
	})
	return usages, err
}

func (c *call) du(ctx context.Context) error {
	usages, err := c.measure(ctx, c.has("summarize"))
	if c.has("json") {
		return errors.Join(err, c.PrintJSON(usages))
	}
	var rows [][]string
	if c.has("heading") {
		rows = append(rows, []string{"SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME"})
	}
	for _, u := range usages {
		rows = append(rows, []string{c.size(u.Size), c.size(u.replicated), u.Path})
	}
	widths := columnWidths(rows)
	var text strings.Builder
	for _, row := range rows {
		if c.hadoop {
			fmt.Fprintf(&text, "%-*s  %-*s  %s\n", widths[0], row[0], widths[1], row[1], row[2])
		} else {
			fmt.Fprintf(&text, "%-*s  %s\n", widths[0], row[0], printable.Line(row[2]))
		}
	}
	_, failure := io.WriteString(c.Stdout, text.String())
	return errors.Join(err, failure)
}

func columnWidths(rows [][]string) map[int]int {
	widths := map[int]int{}
	for _, row := range rows {
		for column, cell := range row {
			widths[column] = max(widths[column], len(cell))
		}
	}
	return widths
}

func (c *call) count(ctx context.Context) error {
	printRow := func(quotas, counts []any, path string) {
		if c.has("quotas") || c.has("only-quotas") {
			fmt.Fprintf(c.Stdout, "%12s %15s %15s %15s ", quotas...)
		}
		if !c.has("only-quotas") {
			fmt.Fprintf(c.Stdout, "%12s %12s %18s ", counts...)
		}
		fmt.Fprintln(c.Stdout, path)
	}
	if c.has("heading") {
		printRow([]any{"QUOTA", "REM_QUOTA", "SPACE_QUOTA", "REM_SPACE_QUOTA"},
			[]any{"DIR_COUNT", "FILE_COUNT", "CONTENT_SIZE"}, "PATHNAME")
	}
	usages, err := c.measure(ctx, true)
	for _, u := range usages {
		printRow([]any{"none", "inf", "none", "inf"}, []any{c.number(u.dirs), c.number(u.Files), c.number(u.Size)}, u.Path)
	}
	return err
}

func (c *call) df(ctx context.Context) error {
	if len(c.args) == 0 {
		c.args = []string{"/"}
	}
	var rows [][]string
	err := c.eachItem(ctx, c.args, func(i item) error {
		used, free, err := i.on.space(ctx, i.path)
		if err == nil {
			name := i.on.root()
			if i.isLocal() {
				name += "/"
			}
			share := fmt.Sprintf("%.0f%%", 100*float64(used)/float64(max(1, used+free)))
			rows = append(rows, []string{name, c.number(used + free), c.number(used), c.number(free), share})
		}
		return err
	})
	if len(rows) == 0 {
		return err
	}
	rows = slices.Insert(rows, 0, []string{"Filesystem", "Size", "Used", "Available", "Use%"})
	widths := columnWidths(rows)
	for _, row := range rows {
		line := fmt.Sprintf("%-*s", widths[0], row[0])
		for column := 1; column < len(row); column++ {
			line += fmt.Sprintf("  %*s", widths[column], row[column])
		}
		_, failure := fmt.Fprintln(c.Stdout, line)
		err = errors.Join(err, failure)
	}
	return err
}
