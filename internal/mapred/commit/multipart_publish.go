package commit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/storage/s3"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A publication is one call of an uploader's Publish.
type publication struct {
	uploader
	// entries are the output's files, less the success marker.
	entries []*entry
	// own is the label of what the JobTracker writes. It says who the winners are.
	own string
}

// Publish claims the output, completes the winners' uploads and writes the success
// marker. As by rename, the outcome is judged by looking.
func (u uploader) Publish(ctx context.Context, winners []*pb.Attempt) error {
	entries, err := listEntries(winners, u.fingerprint, u.stagedPath)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if e.size == 0 {
			e.pieces = nil // It has no upload, and is written afresh.
		}
	}
	p := publication{uploader: u, entries: entries[:len(entries)-1], own: u.label(winnersDigest(winners))}
	if done, err := p.isDone(ctx); done || err != nil {
		return err
	}
	failure := storage.FromS3(p.run(ctx))
	if failure == nil {
		return nil
	}
	if errors.Is(failure, storage.ErrUnavailable) { // looking would only wait again
		return fmt.Errorf("%w: %w", ErrInDoubt, failure)
	}
	if done, err := p.isDone(ctx); done || err != nil {
		return err
	}
	return failure
}

func (p publication) isDone(ctx context.Context) (bool, error) {
	success, err := p.lookUp(ctx, p.inOutput(successMarker))
	if err != nil {
		return false, fmt.Errorf("%w: %w", ErrInDoubt, err)
	}
	return success.Label == p.own, nil
}

func (p publication) run(ctx context.Context) error {
	incomplete, err := p.lookUp(ctx, p.inOutput(storage.IncompleteMarker))
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInDoubt, err)
	}
	if incomplete.Label != p.own {
		err = p.begin(ctx)
	} else {
		err = p.claim(ctx) // A user may have taken the claim away since.
	}
	if err != nil {
		return err
	}
	if !p.overwrites {
		return p.fill(ctx)
	}
	// It gets no placeholder, whose arrival would set off those who wait for the marker.
	if err := p.removePresent(ctx, p.inOutput(successMarker)); err != nil {
		return err
	}
	if err := p.fill(ctx); err != nil {
		return fmt.Errorf("%w; any old output may be partly replaced, and has no %s: run the job again",
			err, successMarker)
	}
	return nil
}

// begin makes every check that can be made before the output is changed.
func (p publication) begin(ctx context.Context) error {
	if err := p.Check(ctx); err != nil {
		return err
	}
	if err := p.claim(ctx); err != nil {
		return err
	}
	check := p.checkVacant
	if p.overwrites {
		check = p.checkCanReplace
	}
	if err := check(ctx); err != nil {
		return err
	}
	return p.putOverPresent(ctx, p.inOutput(storage.IncompleteMarker), p.own, p.markerContent())
}

// markerContent gives a marker an ETag that no other job's has.
func (p publication) markerContent() []byte { return []byte(p.own + "\n") }

func (p publication) claim(ctx context.Context) error {
	const tries = 4 // A claim may be taken or given up between the look and the write.
	for range tries {
		claim, err := p.lookAtClaim(ctx)
		switch {
		case err != nil || claim.Label == p.own:
			return err
		case jobOf(claim) == p.job:
			return errOtherWinners
		}
		err = p.client.PutOver(ctx, p.inOutput(claimFile), claim, p.own, p.markerContent())
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return fmt.Errorf("other jobs keep claiming %s", printable.Line(p.output))
}

// writeSuccess leaves the marker empty, unless a late removal must be able to tell it from
// the one before.
func (p publication) writeSuccess(ctx context.Context) error {
	var content []byte
	if p.fenced {
		content = p.markerContent()
	}
	return p.write(ctx, p.inOutput(successMarker), p.own, content)
}

func (p publication) checkVacant(ctx context.Context) error {
	file, err := p.lookUp(ctx, storage.S3Location(p.output))
	if err != nil {
		return err
	}
	others, err := p.othersThan(ctx, nil)
	if len(others) > 0 || file.Size > 0 {
		return createdMeanwhile(p.output)
	}
	return err
}

// checkCanReplace keeps an old output whole if the new one has lost an upload.
func (p publication) checkCanReplace(ctx context.Context) error {
	if err := CheckReplaceable(ctx, p.files, p.output, nil); err != nil {
		return err
	}
	return forEach(p.entries, func(e *entry) error {
		if e.joined() {
			return forEach(e.pieces, func(piece string) error {
				_, err := p.files.Head(ctx, storage.S3Location(piece))
				return explainLoss(e, err)
			})
		}
		return explainLoss(e, p.client.CheckUpload(ctx, p.inOutput(e.name), e.staged.UploadId))
	})
}

func explainLoss(e *entry, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the upload of %s was aborted or removed %w, perhaps by a lifecycle rule of the bucket",
			printable.Line(e.name), errAltered)
	}
	return err
}

// othersThan lists the output's objects that are neither these entries nor the publisher's own.
func (p publication) othersThan(ctx context.Context, entries []*entry) ([]s3.Location, error) {
	known := map[s3.Location]bool{p.inOutput(claimFile): true, p.inOutput(storage.IncompleteMarker): true}
	known[p.inOutput(manifestFile)] = p.overwrites
	for _, e := range entries {
		known[p.inOutput(e.name)] = true
	}
	present, err := p.list(ctx, p.inOutput(""))
	return slices.DeleteFunc(present, func(at s3.Location) bool { return known[at] }), err
}

// fill makes the output hold the entries and nothing else, and then says so.
func (p publication) fill(ctx context.Context) error {
	var mu sync.Mutex
	placed := map[*entry]s3.Object{}
	err := forEach(p.entries, func(e *entry) error {
		object, err := p.place(ctx, e)
		mu.Lock()
		defer mu.Unlock()
		placed[e] = object
		return explainLoss(e, err)
	})
	if err != nil {
		return err
	}
	others, err := p.othersThan(ctx, p.entries)
	if err != nil {
		return err
	}
	if len(others) > 0 && !p.overwrites {
		return createdMeanwhile(others[0].String())
	}
	if err := forEach(others, func(at s3.Location) error { return p.remove(ctx, at) }); err != nil {
		return err
	}
	if p.overwrites {
		if err := p.writeManifest(ctx, placed); err != nil {
			return err
		}
	}
	return p.writeSuccess(ctx)
}

// place makes an entry's object, unless an earlier call has.
func (p publication) place(ctx context.Context, e *entry) (s3.Object, error) {
	at := p.inOutput(e.name)
	if !e.joined() {
		upload := s3.Upload{ID: e.staged.UploadId, Parts: e.staged.PartTags, Label: p.label(e.attempt), Size: e.size}
		return p.client.Complete(ctx, at, upload)
	}
	if object, err := p.lookUp(ctx, at); err != nil || object.Label == p.own {
		return object, err
	}
	if err := p.join(ctx, e); err != nil {
		return s3.Object{}, err
	}
	return p.files.Head(ctx, at)
}

// join copies the pieces, since only an upload's last part may be small.
func (p publication) join(ctx context.Context, e *entry) error {
	if len(e.pieces) == 0 {
		return p.write(ctx, p.inOutput(e.name), p.own, e.content)
	}
	return p.upload(ctx, p.inOutput(e.name), p.own, func(out *uploadedFile) error {
		err := copyPieces(ctx, out, p.files, e.pieces)
		if err == nil && out.size != e.size {
			return fmt.Errorf("%s has %d bytes, but had %d %w", e.name, out.size, e.size, errAltered)
		}
		return err
	})
}

func (p publication) writeManifest(ctx context.Context, placed map[*entry]s3.Object) error {
	manifest := Manifest{Format: manifestFormat}
	for _, e := range p.entries {
		object := placed[e]
		manifest.Files = append(manifest.Files, PublishedFile{
			Name: []byte(e.name), Size: object.Size, ModifiedNs: object.Modified.UnixNano(),
			VersionTag: []byte(object.ETag), SHA256: e.sha256,
		})
	}
	content, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	return p.write(ctx, p.inOutput(manifestFile), p.own, content)
}
