package fscmd

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mrmini/mrmini/internal/base/glob"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/mapred/unpack"
)

// excerptSize is how much head and tail show.
const excerptSize = 1024

// eachFile calls read with every file that the arguments name.
func (c *call) eachFile(ctx context.Context, read func(item, io.ReadSeeker) error) error {
	return c.eachItem(ctx, c.args, func(i item) error {
		if i.IsDir() {
			return c.errorf(isDirectory, i)
		}
		file, err := i.on.open(ctx, i.path)
		if err != nil {
			return err
		}
		defer file.Close()
		return read(i, file)
	})
}

func (c *call) cat(ctx context.Context) error {
	return c.eachFile(ctx, func(_ item, file io.ReadSeeker) error {
		_, err := io.Copy(c.Stdout, file)
		return err
	})
}

// text unpacks the files that a job would.
func (c *call) text(ctx context.Context) error {
	return c.eachFile(ctx, func(i item, file io.ReadSeeker) error { return unpack.Copy(c.Stdout, file, i.path) })
}

func (c *call) head(ctx context.Context) error {
	return c.eachFile(ctx, func(_ item, file io.ReadSeeker) error {
		_, err := io.Copy(c.Stdout, io.LimitReader(file, excerptSize))
		return err
	})
}

func (c *call) tail(ctx context.Context) error {
	pause := 5 * time.Second
	if millis, err := strconv.Atoi(c.flags["sleep"]); err == nil && millis > 0 {
		pause = time.Duration(millis) * time.Millisecond
	}
	return c.eachFile(ctx, func(i item, file io.ReadSeeker) error {
		if _, err := file.Seek(max(0, i.Size()-excerptSize), io.SeekStart); err != nil {
			return err
		}
		for { // With -f it is for the user to end this.
			if _, err := io.Copy(c.Stdout, file); err != nil || !c.has("follow") {
				return err
			}
			if err := sleep.For(ctx, pause); err != nil {
				return err
			}
		}
	})
}

// checksum gives what HDFS does in its mode COMPOSITE_CRC, which does not depend on
// the size of blocks: the CRC-32C of the whole file.
func (c *call) checksum(ctx context.Context) error {
	return c.eachFile(ctx, func(i item, file io.ReadSeeker) error {
		sum := "NONE"
		if !i.isLocal() {
			crc := crc32.New(crc32.MakeTable(crc32.Castagnoli))
			if _, err := io.Copy(crc, file); err != nil {
				return err
			}
			sum = fmt.Sprintf("COMPOSITE-CRC32C\t%08x", crc.Sum32())
		}
		if c.has("verbose") {
			sum += fmt.Sprintf("\tBlockSize=%d", i.layout().BlockSize)
		}
		_, err := fmt.Fprintf(c.Stdout, "%s\t%s\n", i, sum)
		return err
	})
}

var statDirective = regexp.MustCompile(`%.?`)

func (c *call) stat(ctx context.Context) error {
	format, paths := "%y", c.args
	if strings.Contains(paths[0], "%") {
		format, paths = paths[0], paths[1:]
	}
	if len(paths) == 0 {
		return usageErrorf("Not enough arguments: expected 1 but got 0")
	}
	return c.eachItem(ctx, paths, func(i item) error {
		_, err := fmt.Fprintln(c.Stdout, statDirective.ReplaceAllStringFunc(format, i.statField))
		return err
	})
}

func (i item) statField(directive string) string {
	e := i.entry()
	kind := "regular file"
	if e.Directory {
		kind = "directory"
	}
	date, millis := e.Modified.UTC().Format(time.DateTime), e.Modified.UnixMilli()
	value, known := map[string]any{
		"%a": strconv.FormatUint(uint64(i.Mode().Perm()), 8), "%A": e.mode[1:], "%u": e.owner, "%g": e.group,
		"%b": e.Size, "%F": kind, "%n": i.Name(), "%o": e.BlockSize, "%r": e.Replication,
		"%x": date, "%X": millis, "%y": date, "%Y": millis,
	}[directive]
	if !known {
		return directive[1:]
	}
	return fmt.Sprint(value)
}

func (c *call) test(ctx context.Context) error {
	if len(c.flags) == 0 {
		return usageErrorf("No test flag given")
	} else if len(c.flags) > 1 && c.hadoop {
		return usageErrorf("Only one test flag is allowed")
	}
	items, err := c.expand(ctx, c.args[0])
	fails := func(i item) bool {
		denied := func(mode uint32) bool { return i.isLocal() && unix.Access(i.path, mode) != nil }
		return c.has("directory") && !i.IsDir() || c.has("file") && i.IsDir() ||
			c.has("empty") && i.Size() > 0 || c.has("nonempty") && i.Size() == 0 ||
			c.has("readable") && denied(unix.R_OK) || c.has("writable") && denied(unix.W_OK)
	}
	// A missing path is a plain no, but to Hadoop a glob with no match is an error.
	isError := c.hadoop && glob.HasSyntax(c.args[0])
	if errors.As(err, &noMatch{}) && !isError || slices.ContainsFunc(items, fails) {
		return ErrNo
	}
	return err
}

// A findTerm tests an item, or prints it.
type findTerm func(item) bool

func (c *call) find(ctx context.Context) error {
	paths, words := c.args, []string(nil)
	if at := slices.IndexFunc(paths, func(arg string) bool { return strings.HasPrefix(arg, "-") }); at >= 0 {
		paths, words = paths[:at], paths[at:]
	}
	terms, err := c.parseFind(words)
	if err != nil {
		return err
	}
	return c.eachItem(ctx, paths, func(top item) error {
		return c.walk(ctx, top, func(i item) {
			for _, term := range terms {
				if !term(i) {
					return
				}
			}
		})
	})
}

func (c *call) parseFind(words []string) (terms []findTerm, err error) {
	if !slices.Contains(words, "-print") && !slices.Contains(words, "-print0") {
		words = append(slices.Clip(words), "-print")
	}
	for ; len(words) > 0; words = words[1:] {
		switch word := words[0]; word {
		case "-a", "-and":
		case "-print", "-print0":
			end := map[string]string{"-print": "\n", "-print0": "\x00"}[word]
			terms = append(terms, func(i item) bool {
				_, err := io.WriteString(c.Stdout, i.String()+end)
				return err == nil
			})
		case "-name", "-iname":
			words = words[1:]
			if len(words) == 0 || words[0] == "-print" || !glob.Valid(words[0]) {
				return nil, usageErrorf("%s needs a well-formed pattern", word)
			}
			pattern := words[0]
			terms = append(terms, func(i item) bool {
				if word == "-iname" {
					return glob.Match(strings.ToLower(pattern), strings.ToLower(path.Base(i.path)))
				}
				return glob.Match(pattern, path.Base(i.path))
			})
		default:
			return nil, errors.New("Unexpected argument: " + word)
		}
	}
	return terms, nil
}
