package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/storage/s3"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A publication is one call of an uploader's Publish.
type publication struct {
	uploader
	winners []*pb.Attempt
	entries []*entry
	// own is the label of what the JobTracker writes. It says who the winners are.
	own string
}

// Publish claims the output, completes the winners' uploads and writes the success marker.
func (u uploader) Publish(ctx context.Context, winners []*pb.Attempt) error {
	entries, err := u.listEntries(winners, u.stagedPath)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if e.size == 0 {
			e.pieces, e.staged = nil, nil // It has no upload.
		}
	}
	p := publication{uploader: u, winners: winners, entries: entries, own: u.label(winnersDigest(winners))}
	if done, err := p.isDone(ctx); done || err != nil {
		return inDoubt(err)
	}
	return outcome(ctx, p.run(ctx), p.isDone)
}

func (p publication) isDone(ctx context.Context) (bool, error) {
	success, err := p.client.Head(ctx, p.inOutput(successMarker))
	return success.Label == p.own, err
}

func (p publication) run(ctx context.Context) error {
	incomplete, err := p.client.Head(ctx, p.inOutput(storage.IncompleteMarker))
	if err != nil {
		return inDoubt(err)
	}
	if incomplete.Label != p.own {
		err = p.begin(ctx)
	} else {
		err = p.claim(ctx) // A user may have taken the claim away since.
	}
	if err != nil {
		return err
	}
	if !p.Overwrite {
		return p.fill(ctx)
	}
	// It gets no placeholder, whose arrival would set off those who wait for the marker.
	if err := p.removePresent(ctx, p.inOutput(successMarker)); err != nil {
		return err
	}
	if err := p.replace(ctx); err != nil {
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
	if p.Overwrite {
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
		case jobOf(claim) == p.Job:
			return errOtherWinners
		}
		err = p.client.PutOver(ctx, p.inOutput(claimFile), claim, p.own, p.markerContent())
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return fmt.Errorf("other jobs keep claiming %s", printable.Line(p.Output))
}

func (p publication) checkVacant(ctx context.Context) error {
	file, err := p.client.Head(ctx, p.Output)
	if err != nil {
		return err
	}
	others, err := p.listOutput(ctx, nil)
	if len(others) > 0 || file.Size > 0 {
		return createdMeanwhile(p.Output)
	}
	return err
}

// checkCanReplace keeps an old output whole if the new one has lost an upload.
func (p publication) checkCanReplace(ctx context.Context) error {
	if err := CheckReplaceable(ctx, p.files, p.Output, nil); err != nil {
		return err
	}
	if err := p.checkKept(ctx, p.files, p.entries); err != nil {
		return err
	}
	return forEach(p.entries, func(e *entry) error {
		if e.staged != nil {
			return explainLoss(e, p.client.CheckUpload(ctx, p.inOutput(e.name), e.staged.UploadId))
		}
		return forEach(e.stagedPaths(), func(piece string) error {
			_, err := p.files.Stat(ctx, piece)
			return explainLoss(e, err)
		})
	})
}

func explainLoss(e *entry, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the upload of %s was aborted or removed %w, perhaps by a lifecycle rule of the bucket",
			printable.Line(e.name), errAltered)
	}
	return err
}

// listOutput lists the output's objects, but for the two markers and those of some entries.
func (u uploader) listOutput(ctx context.Context, but []*entry) ([]string, error) {
	known := map[string]bool{u.inOutput(claimFile): true, u.inOutput(storage.IncompleteMarker): true}
	for _, e := range but {
		known[u.inOutput(e.name)] = true
	}
	present, err := u.list(ctx, u.inOutput(""))
	return slices.DeleteFunc(present, func(path string) bool { return known[path] }), err
}

// replace removes the old files first, since MinIO does not list those below a new file's name.
func (p publication) replace(ctx context.Context) error {
	others, err := p.listOutput(ctx, append(slices.Clip(p.entries), entryOf(manifestFile, nil)))
	if err != nil {
		return err
	}
	if err := forEach(others, func(path string) error { return p.remove(ctx, path) }); err != nil {
		return err
	}
	return p.fill(ctx)
}

// fill makes the output hold the entries and nothing else, and then says so.
func (p publication) fill(ctx context.Context) error {
	if err := p.placeAll(ctx, slices.DeleteFunc(slices.Clone(p.entries), isKept)); err != nil {
		return err
	}
	var last []*entry
	if p.hasManifest() {
		manifest, err := p.manifestOf(ctx, p.files, p.winners, p.entries)
		if err != nil {
			return err
		}
		last = append(last, manifest)
	}
	others, err := p.listOutput(ctx, slices.Concat(p.entries, last))
	if err != nil {
		return err
	}
	if len(others) > 0 && !p.Overwrite {
		return createdMeanwhile(others[0])
	}
	if err := forEach(others, func(path string) error { return p.remove(ctx, path) }); err != nil {
		return err
	}
	for _, manifest := range last {
		if err := p.write(ctx, manifest, p.own); err != nil {
			return err
		}
	}
	if p.fenced { // A late removal must be able to tell this marker from the one before.
		return p.write(ctx, entryOf(successMarker, p.markerContent()), p.own)
	}
	return p.write(ctx, entryOf(successMarker, nil), p.own)
}

// placeAll makes the entries' objects, and notes how each is placed. One listing proves most
// uploads complete, in place of a request for each.
func (p publication) placeAll(ctx context.Context, entries []*entry) error {
	err := forEach(entries, func(e *entry) (err error) {
		if e.staged != nil {
			e.placed.Version.Tag, err = p.client.TryToComplete(ctx, p.uploadOf(e))
		}
		return err
	})
	if err != nil {
		return err
	}
	present, err := p.client.List(ctx, p.inOutput(""), s3.All)
	if err != nil {
		return err
	}
	listed := map[string]s3.Object{}
	for _, object := range present {
		listed[object.Path] = object
	}
	return forEach(entries, func(e *entry) (err error) {
		object := listed[p.inOutput(e.name)]
		if object.ETag == "" || object.ETag != e.placed.Version.Tag || object.Size != e.size {
			object, err = p.place(ctx, e)
		}
		e.placed = storage.ObjectInfo(object)
		return explainLoss(e, err)
	})
}

func (p publication) uploadOf(e *entry) s3.Upload {
	return s3.Upload{ID: e.staged.UploadId, Parts: e.staged.PartTags, Path: p.inOutput(e.name), Label: p.label(e.attempt), Size: e.size}
}

// place makes an entry's object, unless an earlier call has.
func (p publication) place(ctx context.Context, e *entry) (s3.Object, error) {
	if e.staged != nil {
		return p.client.Complete(ctx, p.uploadOf(e))
	}
	path := p.inOutput(e.name)
	if object, err := p.client.Head(ctx, path); err != nil || object.Label == p.own {
		return object, err
	}
	if err := p.write(ctx, e, p.own); err != nil {
		return s3.Object{}, err
	}
	object, err := p.client.Head(ctx, path)
	if err == nil && !object.Exists() {
		err = fs.ErrNotExist
	}
	return object, err
}
