package commit

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/skipreport"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const successMarker = "_SUCCESS"

var (
	errAltered      = errors.New("after it was written")
	errOtherWinners = errors.New("other attempts' files were being published already, " +
		"so the journal is from a backup or a copy; run the job again")
)

// An entry is a file of the output. It is one attempt's file, which is put in place as it
// is, or else the JobTracker writes it: its content, and then many attempts' pieces, joined.
type entry struct {
	name    string
	size    int64
	sha256  []byte // if it is known
	content []byte
	pieces  []string // paths of staged files
	// attempt and staged are set for one attempt's file.
	attempt string
	staged  *pb.StagedFile
	// placed describes the file once it is where it belongs.
	placed storage.Info
}

// isJoined reports whether many tasks contribute to the file of this name.
func isJoined(name string) bool { return strings.HasPrefix(name, skipreport.Dir+"/") }

func entryOf(name string, content []byte) *entry {
	digest := sha256.Sum256(content)
	return &entry{name: name, size: int64(len(content)), content: content, sha256: digest[:]}
}

// listEntries lists the files that the output is to have, but for its manifest and its
// success marker.
func (o Options) listEntries(winners []*pb.Attempt, stagedPath func(attempt string, n int, name string) string,
) ([]*entry, error) {
	var entries []*entry
	byName := map[string]*entry{successMarker: {}}
	if len(o.Fingerprint) > 0 {
		byName[FingerprintFile] = entryOf(FingerprintFile, o.Fingerprint)
		entries = append(entries, byName[FingerprintFile])
	}
	joinedNames := skipreport.JoinedNames(winners)
	for _, winner := range winners {
		for n, file := range winner.Result.GetFiles() {
			name := cmp.Or(joinedNames[file], string(file.Name))
			e := byName[name]
			if e == nil {
				e = &entry{name: name, content: file.Preamble, size: int64(len(file.Preamble))}
				byName[name] = e
				entries = append(entries, e)
			} else if !isJoined(name) {
				return nil, fmt.Errorf("%s wrote a file named %s, and the output already has one; "+
					"put the task's id in the name", winner.Id, name)
			}
			if !isJoined(name) {
				e.sha256, e.attempt, e.staged = file.Sha256, winner.Id, file
			}
			e.size += file.Size
			if file.Size > 0 || !isJoined(name) {
				e.pieces = append(e.pieces, stagedPath(winner.Id, n, string(file.Name)))
			}
		}
	}
	return entries, nil
}

// writeTo writes an entry's content and its pieces, and learns its digest on the way.
func (e *entry) writeTo(ctx context.Context, out io.Writer, files storage.FS) error {
	digest := sha256.New()
	out = io.MultiWriter(out, digest)
	size, err := io.Copy(out, bytes.NewReader(e.content))
	if err != nil {
		return err
	}
	for _, piece := range e.pieces {
		n, err := copyFile(ctx, out, files, piece)
		if err != nil {
			return err
		}
		size += n
	}
	e.sha256 = digest.Sum(nil)
	return e.checkSize(size)
}

// checkSize holds a file to the size that was journalled.
func (e *entry) checkSize(size int64) error {
	if size != e.size {
		return fmt.Errorf("%s has %d bytes, but had %d %w", e.name, size, e.size, errAltered)
	}
	return nil
}

func copyFile(ctx context.Context, out io.Writer, files storage.FS, path string) (int64, error) {
	in, err := files.Open(ctx, path)
	if err != nil {
		return 0, err
	}
	defer in.Close()
	return io.Copy(out, in)
}

// winnersDigest tells one set of winners from another.
func winnersDigest(winners []*pb.Attempt) string {
	digest := sha256.New()
	for _, winner := range winners {
		fmt.Fprintln(digest, winner.Id)
	}
	return fmt.Sprintf("%.16x", digest.Sum(nil))
}

func createdMeanwhile(path string) error {
	return fmt.Errorf("%s was created by something else while the job ran", printable.Line(path))
}
