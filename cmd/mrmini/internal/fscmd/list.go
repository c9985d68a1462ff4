package fsshell

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/printable"
)

// An Entry is a line of a listing.
type Entry struct {
	Path        string    `json:"path"`
	Directory   bool      `json:"directory"`
	Size        int64     `json:"size"`
	Replication int       `json:"replication"`
	BlockSize   int64     `json:"block_size"`
	Modified    time.Time `json:"modified"`
}

func (i item) entry() Entry {
	layout := i.Sys().(hdfsmini.Layout)
	return Entry{i.prefix + i.path, i.IsDir(), i.Size(), layout.Replication, layout.BlockSize, i.ModTime()}
}

// A Listing is what ls shows for one item.
type Listing struct {
	Entries []Entry
	counted bool // it begins with "Found N items"
}

// ListOptions are the flags of ls.
type ListOptions struct {
	Recursive bool
	Itself    bool // show a directory, not what is in it
}

// List returns a listing for each item that the arguments name.
func (s *Shell) List(ctx context.Context, args []string, options ListOptions) (listings []Listing, err error) {
	err = s.eachItem(ctx, args, func(top item) (err error) {
		var listing Listing
		items := []item{top}
		switch {
		case options.Itself || !top.IsDir():
		case options.Recursive:
			items = nil
			err = s.walk(ctx, top, func(i item) { items = append(items, i) })
			items = items[1:]
		default:
			items, err = s.children(ctx, top)
			listing.counted = len(items) > 0
		}
		for _, i := range items {
			listing.Entries = append(listing.Entries, i.entry())
		}
		listings = append(listings, listing)
		return err
	})
	return listings, err
}

// Text lays a listing out as Hadoop does. The store has no owners or
// permissions, so those columns are fixed.
func (l Listing) Text(human bool) string {
	var text strings.Builder
	if l.counted {
		fmt.Fprintf(&text, "Found %d items\n", len(l.Entries))
	}
	width := 10
	for _, e := range l.Entries {
		width = max(width, len(sizeText(e.Size, human)))
	}
	for _, e := range l.Entries {
		mode, replication := "-rw-r--r--", strconv.Itoa(e.Replication)
		if e.Directory {
			mode, replication = "drwxr-xr-x", "-"
		}
		fmt.Fprintf(&text, "%s %3s mrmini supergroup %*s %s %s\n",
			mode, replication, width, sizeText(e.Size, human), e.Modified.Format("2006-01-02 15:04"), printable.Line(e.Path))
	}
	return text.String()
}

func sizeText(size int64, human bool) string {
	if human {
		return config.FormatSize(size)
	}
	return strconv.FormatInt(size, 10)
}

// A Usage is the size of the files at or under a path, before replication.
type Usage struct {
	Path  string `json:"path"`
	Size  int64  `json:"size"`
	Files int64  `json:"files"`
}

// Row returns the cells of the line that du shows.
func (u Usage) Row(human bool) []string { return []string{sizeText(u.Size, human), u.Path} }

// DiskUsage measures each item that the arguments name or, unless it is to
// summarize, each entry of those that are directories.
func (s *Shell) DiskUsage(ctx context.Context, args []string, summarize bool) ([]Usage, error) {
	usages := []Usage{}
	measure := func(top item) error {
		usage := Usage{Path: top.prefix + top.path}
		err := s.walk(ctx, top, func(i item) {
			if !i.IsDir() {
				usage.Size += i.Size()
				usage.Files++
			}
		})
		if err == nil {
			usages = append(usages, usage)
		}
		return err
	}
	err := s.eachItem(ctx, args, func(top item) error {
		if summarize || !top.IsDir() {
			return measure(top)
		}
		children, err := s.children(ctx, top)
		if err != nil {
			return err
		}
		return each(ctx, children, measure)
	})
	return usages, err
}
