package fscmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
)

// An Entry is a line of a listing.
type Entry struct {
	Path        string    `json:"path"`
	Directory   bool      `json:"directory"`
	Size        int64     `json:"size"`
	Replication int       `json:"replication"`
	BlockSize   int64     `json:"block_size"`
	Modified    time.Time `json:"modified"`

	mode, owner, group string
}

// localBlockSize is what Hadoop gives as the block size of a local file.
const localBlockSize = 32 << 20

// entry gives an item of the store a fixed owner and group, since it has none.
func (i item) entry() Entry {
	e := Entry{Path: i.shown(), Directory: i.IsDir(), Size: i.Size(), Modified: i.ModTime()}
	e.mode = i.Mode().Perm().String()
	if e.Directory {
		e.mode = "d" + e.mode[1:]
	}
	switch system := i.Sys().(type) {
	case hdfsmini.Layout:
		e.Replication, e.BlockSize, e.owner, e.group = system.Replication, system.BlockSize, "mrmini", "supergroup"
	case *syscall.Stat_t:
		e.Replication, e.BlockSize, e.owner, e.group = 1, localBlockSize, fmt.Sprint(system.Uid), fmt.Sprint(system.Gid)
		if owner, err := user.LookupId(e.owner); err == nil {
			e.owner = owner.Username
		}
		if group, err := user.LookupGroupId(e.group); err == nil {
			e.group = group.Name
		}
	}
	return e
}

func (i item) replication() int {
	if layout, inStore := i.Sys().(hdfsmini.Layout); inStore {
		return layout.Replication
	}
	return 1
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
	// A directory's entries are in name order, or else the newest or the largest come first.
	ByTime, BySize, Reverse bool
}

func (o ListOptions) compare(a, b item) int {
	if o.Reverse {
		a, b = b, a
	}
	switch {
	case o.ByTime:
		return b.ModTime().Compare(a.ModTime())
	case o.BySize:
		return cmp.Compare(b.Size(), a.Size())
	}
	return strings.Compare(a.path, b.path)
}

func (s *Shell) listDirectory(ctx context.Context, dir item, options ListOptions) (items []item, err error) {
	children, err := s.children(ctx, dir)
	slices.SortStableFunc(children, options.compare)
	failure := each(ctx, children, func(child item) error {
		items = append(items, child)
		if !options.Recursive || !child.IsDir() {
			return nil
		}
		below, err := s.listDirectory(ctx, child, options)
		items = append(items, below...)
		return err
	})
	return items, errors.Join(err, failure)
}

// List returns a listing for each item that the arguments name.
func (s *Shell) List(ctx context.Context, args []string, options ListOptions) (listings []Listing, err error) {
	err = s.eachItem(ctx, args, func(top item) (err error) {
		var listing Listing
		items := []item{top}
		if top.IsDir() && !options.Itself {
			items, err = s.listDirectory(ctx, top, options)
			listing.counted = len(items) > 0 && !options.Recursive
		}
		for _, i := range items {
			listing.Entries = append(listing.Entries, i.entry())
		}
		listings = append(listings, listing)
		return err
	})
	return listings, err
}

// Text lays a listing out as Hadoop does.
func (l Listing) Text(human, pathsOnly bool) string {
	return l.layOut(pathsOnly, func(size int64) string { return sizeText(size, human) }, printable.Line[string])
}

func (l Listing) layOut(pathsOnly bool, showSize func(int64) string, showPath func(string) string) string {
	var text strings.Builder
	if l.counted && !pathsOnly {
		fmt.Fprintf(&text, "Found %d items\n", len(l.Entries))
	}
	ownerWidth, groupWidth, sizeWidth := 0, 0, 10
	for _, e := range l.Entries {
		ownerWidth, groupWidth = max(ownerWidth, len(e.owner)), max(groupWidth, len(e.group))
		sizeWidth = max(sizeWidth, len(showSize(e.Size)))
	}
	for _, e := range l.Entries {
		replication := strconv.Itoa(e.Replication)
		if e.Directory {
			replication = "-"
		}
		if !pathsOnly {
			fmt.Fprintf(&text, "%s %3s %-*s %-*s %*s %s ", e.mode, replication, ownerWidth, e.owner,
				groupWidth, e.group, sizeWidth, showSize(e.Size), e.Modified.Format("2006-01-02 15:04"))
		}
		fmt.Fprintln(&text, showPath(e.Path))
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

	dirs, replicated int64
}

// Row returns the cells of the line that du shows.
func (u Usage) Row(human bool) []string { return []string{sizeText(u.Size, human), u.Path} }

// DiskUsage measures each item that the arguments name or, unless it is to
// summarize, each entry of those that are directories.
func (s *Shell) DiskUsage(ctx context.Context, args []string, summarize bool) ([]Usage, error) {
	usages := []Usage{}
	measure := func(top item) error {
		usage := Usage{Path: top.shown()}
		err := s.walk(ctx, top, func(i item) {
			if i.IsDir() {
				usage.dirs++
			} else {
				usage.replicated += i.Size() * int64(i.replication())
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
