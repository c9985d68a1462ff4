package commit

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"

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
// is, or one that the old output keeps. Or else the JobTracker writes it: its content, and then
// many pieces, joined.
type entry struct {
	name    string
	size    int64
	sha256  []byte // if it is known
	content []byte
	pieces  []*piece
	// attempt and staged are set for one attempt's file, which is its only piece.
	attempt string
	staged  *pb.StagedFile
	kept    *pb.KeptFile
	// placed describes the file once it is where it belongs.
	placed storage.Info
}

// A piece is staged at a path, or else is kept and has its content.
type piece struct {
	*pb.StagedFile
	path    string
	content []byte
}

func entryOf(name string, content []byte) *entry {
	digest := sha256.Sum256(content)
	return &entry{name: name, size: int64(len(content)), content: content, sha256: digest[:]}
}

// listEntries lists the files that the output is to have, but for its manifest and its
// success marker.
func (o Options) listEntries(winners []*pb.Attempt, stagedPath func(attempt string, n int, name string) string,
) ([]*entry, error) {
	entries, toJoin := o.keptEntries(winners)
	if len(o.Fingerprint) > 0 {
		entries = append(entries, entryOf(FingerprintFile, o.Fingerprint))
	}
	taken := map[string]bool{successMarker: true, manifestFile: o.hasManifest()}
	for _, e := range entries {
		taken[e.name] = true
	}
	for _, winner := range winners {
		for n, file := range winner.Result.GetFiles() {
			name := string(file.Name)
			staged := &piece{StagedFile: file, path: stagedPath(winner.Id, n, name)}
			switch {
			case skipreport.IsJoined(name):
				toJoin = append(toJoin, staged)
			case taken[name]:
				return nil, fmt.Errorf("%s wrote a file named %s, and the output already has one; "+
					"put the task's id in the name", winner.Id, name)
			default:
				taken[name] = true
				entries = append(entries, &entry{
					name: name, size: file.Size, sha256: file.Sha256, attempt: winner.Id, staged: file, pieces: []*piece{staged},
				})
			}
		}
	}
	return append(entries, join(toJoin)...), nil
}

// join puts pieces in the order of their sources, if they have any. The output is then the same
// whichever of them were kept.
func join(pieces []*piece) (entries []*entry) {
	slices.SortStableFunc(pieces, func(a, b *piece) int { return bytes.Compare(a.Source, b.Source) })
	all := &pb.Result{}
	for _, p := range pieces {
		all.Files = append(all.Files, p.StagedFile)
	}
	joinedNames, byName := skipreport.JoinedNames([]*pb.Attempt{{Result: all}}), map[string]*entry{}
	for _, p := range pieces {
		name := cmp.Or(joinedNames[p.StagedFile], string(p.Name))
		if byName[name] == nil {
			byName[name] = &entry{name: name, content: p.Preamble, size: int64(len(p.Preamble))}
			entries = append(entries, byName[name])
		}
		if e := byName[name]; p.Size > 0 {
			e.size, e.pieces = e.size+p.Size, append(e.pieces, p)
		}
	}
	return entries
}

func (p *piece) writeTo(ctx context.Context, out io.Writer, files storage.FS) (int64, error) {
	if p.path == "" {
		return io.Copy(out, bytes.NewReader(p.content))
	}
	return copyFile(ctx, out, files, p.path)
}

// stagedPaths returns those of an entry's pieces.
func (e *entry) stagedPaths() (paths []string) {
	for _, p := range e.pieces {
		if p.path != "" {
			paths = append(paths, p.path)
		}
	}
	return paths
}

// writeTo writes an entry's content and its pieces, and learns its digest on the way.
func (e *entry) writeTo(ctx context.Context, out io.Writer, files storage.FS) error {
	digest := sha256.New()
	out = io.MultiWriter(out, digest)
	size, err := io.Copy(out, bytes.NewReader(e.content))
	if err != nil {
		return err
	}
	for _, p := range e.pieces {
		n, err := p.writeTo(ctx, out, files)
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
