package commit

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	successMarker = "_SUCCESS"
	// joinedPrefix begins the names of files to which many tasks contribute.
	joinedPrefix = "_skipped/"
)

var (
	errAltered      = errors.New("after it was written")
	errOtherWinners = errors.New("other attempts' files were being published already, " +
		"so the journal is from a backup or a copy; run the job again")
)

// An entry is a file of the output, with the staged files that it is made of.
type entry struct {
	name   string
	size   int64
	pieces []string
	sha256 []byte // if it is known
	// content is that of a file with no pieces, which is the JobTracker's own.
	content []byte
	// attempt and staged are the origin of an entry that is not joined.
	attempt string
	staged  *pb.StagedFile
}

// joined reports whether the entry is written afresh, and not moved.
func (e *entry) joined() bool {
	return len(e.pieces) == 0 || strings.HasPrefix(e.name, joinedPrefix)
}

// copyPieces writes the staged files to out, one after another.
func copyPieces(ctx context.Context, out io.Writer, files storage.FS, pieces []string) error {
	for _, piece := range pieces {
		in, err := files.Open(ctx, piece)
		if err != nil {
			return err
		}
		_, err = io.Copy(out, in)
		if err := errors.Join(err, in.Close()); err != nil {
			return err
		}
	}
	return nil
}

// listEntries lists the files that the output is to have, with the success marker last.
func listEntries(winners []*pb.Attempt, fingerprint []byte, stagedPath func(attempt string, n int, name string) string,
) ([]*entry, error) {
	var entries []*entry
	byName := map[string]*entry{successMarker: {name: successMarker}}
	if len(fingerprint) > 0 {
		digest := sha256.Sum256(fingerprint)
		byName[FingerprintFile] = &entry{
			name: FingerprintFile, size: int64(len(fingerprint)), content: fingerprint, sha256: digest[:],
		}
		entries = append(entries, byName[FingerprintFile])
	}
	for _, winner := range winners {
		for n, file := range winner.Result.GetFiles() {
			name := string(file.Name)
			e := byName[name]
			if e == nil {
				e = &entry{name: name}
				byName[name] = e
				entries = append(entries, e)
			} else if !strings.HasPrefix(name, joinedPrefix) {
				return nil, fmt.Errorf("%s wrote a file named %s, and the output already has one; "+
					"put the task's id in the name", winner.Id, name)
			}
			if !strings.HasPrefix(name, joinedPrefix) {
				e.sha256, e.attempt, e.staged = file.Sha256, winner.Id, file
			}
			e.size += file.Size
			if file.Size > 0 || !strings.HasPrefix(name, joinedPrefix) {
				e.pieces = append(e.pieces, stagedPath(winner.Id, n, name))
			}
		}
	}
	return append(entries, byName[successMarker]), nil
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
