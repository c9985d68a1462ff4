package fscmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/mrmini/mrmini/hdfsmini"
)

// size writes a number as Hadoop does, with -h as in "2.6 K".
func (c *call) size(n int64) string {
	if !c.has("h") || n < 1024 {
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

func (c *call) ls(ctx context.Context) error {
	listings, err := c.List(ctx, orHome(c.args), ListOptions{
		Recursive: c.has("R"), Itself: c.has("d"), ByTime: c.has("t"), BySize: c.has("S"), Reverse: c.has("r"),
	})
	show := func(path string) string {
		if !c.has("q") {
			return path
		}
		return strings.Map(func(char rune) rune {
			if unicode.IsPrint(char) {
				return char
			}
			return '?'
		}, path)
	}
	for _, listing := range listings {
		if _, failure := io.WriteString(c.Stdout, listing.layOut(c.has("C"), c.size, show)); failure != nil {
			return failure
		}
	}
	return err
}

func (c *call) du(ctx context.Context) error {
	usages, err := c.DiskUsage(ctx, orHome(c.args), c.has("s"))
	var rows [][]string
	if c.has("v") {
		rows = append(rows, []string{"SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME"})
	}
	for _, u := range usages {
		rows = append(rows, []string{c.size(u.Size), c.size(u.replicated), u.Path})
	}
	widths := columnWidths(rows)
	for _, row := range rows {
		fmt.Fprintf(c.Stdout, "%-*s  %-*s  %s\n", widths[0], row[0], widths[1], row[1], row[2])
	}
	return err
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
		if c.has("q") || c.has("u") {
			fmt.Fprintf(c.Stdout, "%12s %15s %15s %15s ", quotas...)
		}
		if !c.has("u") {
			fmt.Fprintf(c.Stdout, "%12s %12s %18s ", counts...)
		}
		fmt.Fprintln(c.Stdout, path)
	}
	if c.has("v") {
		printRow([]any{"QUOTA", "REM_QUOTA", "SPACE_QUOTA", "REM_SPACE_QUOTA"},
			[]any{"DIR_COUNT", "FILE_COUNT", "CONTENT_SIZE"}, "PATHNAME")
	}
	usages, err := c.DiskUsage(ctx, c.args, true)
	for _, u := range usages {
		printRow([]any{"none", "inf", "none", "inf"}, []any{c.size(u.dirs), c.size(u.Files), c.size(u.Size)}, u.Path)
	}
	return err
}

func (c *call) df(ctx context.Context) error {
	if len(c.args) == 0 {
		c.args = []string{"/"}
	}
	var rows [][]string
	err := c.eachItem(ctx, c.args, func(i item) error {
		used, free, err := c.space(ctx, i)
		if err == nil {
			name := c.uri(i.at(""))
			if i.isLocal() {
				name += "/"
			}
			share := fmt.Sprintf("%.0f%%", 100*float64(used)/float64(max(1, used+free)))
			rows = append(rows, []string{name, c.size(used + free), c.size(used), c.size(free), share})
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

func (c *call) space(ctx context.Context, i item) (used, free int64, err error) {
	if i.isLocal() {
		var disk unix.Statfs_t
		err := unix.Statfs(i.path, &disk)
		blockSize := uint64(disk.Bsize)
		return int64((disk.Blocks - disk.Bfree) * blockSize), int64(disk.Bfree * blockSize), err
	}
	report, err := c.Client.Report(ctx)
	if err != nil {
		return 0, 0, err
	}
	for _, datanode := range report.Datanodes {
		if datanode.State == hdfsmini.Live {
			used, free = used+datanode.UsedBytes, free+datanode.FreeBytes
		}
	}
	return used, free, nil
}
