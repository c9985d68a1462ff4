package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/admin"
	"github.com/mrmini/mrmini/internal/base/durable"
	"github.com/mrmini/mrmini/proto/adminpb"
)

// Take writes a backup to path, whole or not at all. It replaces an older backup,
// and no other file. If a master is lost meanwhile, it begins again.
func Take(ctx context.Context, path string, masters admin.Masters) error {
	if err := checkReplaceable(path); err != nil {
		return err
	}
	return admin.Retry(ctx, func() error { return takeOnce(ctx, path, masters) })
}

func takeOnce(ctx context.Context, path string, masters admin.Masters) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	archive := newArchiveWriter(file, time.Now())
	// The journal comes first, so that every file that its jobs have staged in
	// hdfsmini is in the namespace.
	for i := 0; i < len(masters) && err == nil; i++ {
		err = copyMaster(ctx, archive, Masters[i], masters[i])
	}
	if err == nil {
		err = archive.finish()
	}
	if err != nil {
		return errors.Join(fmt.Errorf("no backup was written: %w", err), file.Close(), os.Remove(file.Name()))
	}
	return durable.Commit(file, path)
}

func checkReplaceable(path string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s exists and is not a plain file; name a file for the backup", path)
	case info.Size() == 0:
		return nil
	}
	older, err := openUnverified(path)
	if err != nil {
		return fmt.Errorf("%s exists and is not a backup that this mrmini reads; remove it, or name another file", path)
	}
	return older.Close()
}

// copyMaster has no deadline, since it takes as long as the data needs. The
// connection's pings end it if the master freezes.
func copyMaster(ctx context.Context, archive *archiveWriter, master Master, from admin.Master) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := adminpb.NewBackupClient(from).Take(ctx, &adminpb.TakeRequest{})
	if err != nil {
		return from.Explain(ctx, err)
	}
	var file io.Writer
	for {
		piece, err := stream.Recv()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return from.Explain(ctx, err)
		case piece.GetName() != "":
			file, err = archive.create(string(master) + "/" + piece.GetName())
		case file == nil:
			err = fmt.Errorf("the %s sent data of no file", master)
		default:
			_, err = file.Write(piece.GetData())
		}
		if err != nil {
			return err
		}
	}
}
