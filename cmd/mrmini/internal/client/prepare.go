package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/jobfiles"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Submission is a job that has been checked and packed.
type Submission struct {
	Spec *pb.JobSpec
	// Settings are the user's over the cluster's, without what Prepare chose.
	Settings config.Settings
	// These settings are no part of the job.
	Resume, TrustsUnseen bool
	trustedPaths         []string

	Warnings []string
	// For a job with --if-changed, UpToDate says that there is nothing to do.
	// Otherwise Outdated says why there is, unless the output does not exist.
	UpToDate bool
	Outdated string

	job     Job
	inputs  []storage.Info
	parcels []*jobfiles.Parcel
	// contents holds the SHA-256 of those inputs for which it is known, by path.
	contents map[string][]byte
}

// Prepare finds what is wrong with a job before any work is done, and changes
// nothing. defaults are the cluster's settings. The caller closes the result.
func Prepare(ctx context.Context, job Job, access *pb.Access, defaults config.Settings) (*Submission, error) {
	s := &Submission{job: job, Settings: job.Settings.Over(defaults), Warnings: job.Settings.Warnings()}
	s.Resume, s.TrustsUnseen = config.Resume.Get(s.Settings), config.TrustUnseen.Get(s.Settings)
	s.trustedPaths = config.TrustPaths.Get(s.Settings)
	delete(s.Settings, config.TrustPaths.Name)
	delete(s.Settings, config.TrustUnseen.Name)
	delete(s.Settings, config.Resume.Name)
	delete(s.Settings, config.Quiet.Name)
	if job.Script.GetHadoopLines() && !config.ReadPartitions.IsSet(s.Settings) {
		s.Settings[config.ReadPartitions.Name] = "false" // Hadoop leaves out every hidden name.
	}
	s.Spec = &pb.JobSpec{Settings: s.Settings.Bytes()}
	if err := s.prepare(ctx, access); err != nil {
		s.Close()
		switch {
		case ctx.Err() != nil:
			return nil, errkind.Errorf(ErrInterrupted, "interrupted before the job was submitted")
		case errors.Is(err, fs.ErrNotExist):
			return nil, errkind.Errorf(ErrNotFound, "%w", err)
		}
		return nil, err
	}
	return s, nil
}

// Close releases the job's files.
func (s *Submission) Close() {
	for _, parcel := range s.parcels {
		parcel.Close()
	}
}

func (s *Submission) prepare(ctx context.Context, access *pb.Access) error {
	if err := s.checkOrder(); err != nil {
		return errkind.Errorf(ErrInvalid, "%w", err)
	}
	if err := s.job.checkProgram(); err != nil {
		return errkind.Errorf(ErrInvalid, "%w", err)
	}
	if dropped := s.Settings.DroppedByCommands(); s.job.Script.GetHadoopLines() {
		s.Warnings = append(s.Warnings, dropped...)
	} else if s.job.Script != nil && len(dropped) > 0 {
		return errkind.Errorf(ErrInvalid, "%s", dropped[0])
	}
	if err := s.checkInputSettings(); err != nil {
		return errkind.Errorf(ErrInvalid, "%w", err)
	}
	if err := s.job.dropNameNode(access.GetNamenode()); err != nil {
		return errkind.Errorf(ErrInvalid, "%w", err)
	}
	if err := s.checkSkipping(); err != nil {
		return errkind.Errorf(ErrInvalid, "%w", err)
	}
	if err := s.resolvePaths(); err != nil {
		return errkind.Errorf(ErrInvalid, "%w", err)
	}
	if err := s.checkS3Settings(); err != nil {
		return errkind.Errorf(ErrInvalid, "%w", err)
	}
	store := storage.New(access, s.Settings)
	defer store.Close()
	if err := s.checkPaths(ctx, store); err != nil {
		return err
	}
	if err := s.pack(ctx, store); err != nil {
		return errkind.Errorf(ErrCannotShip, "%w", err)
	}
	for _, pair := range s.job.Env {
		s.Spec.Env = append(s.Spec.Env, []byte(pair))
	}
	if s.job.Script != nil {
		s.addShellEnv()
		s.noteUnshippedFiles()
	}
	if config.Overwrites(s.Settings) {
		if err := s.checkReplaceable(ctx, store); err != nil {
			return err
		}
	}
	s.noteUncutFiles()
	s.setReducers(s.chooseReducers())
	if s.job.Script == nil {
		if err := s.describe(ctx, access); err != nil {
			return err
		}
	}
	s.Spec.Name = printable.Line(cmp.Or(s.job.Name, s.Spec.Name, s.job.programName()))
	if config.IfChanged.Get(s.Settings) {
		return s.compareWithOutput(ctx, store)
	}
	return nil
}

func (s *Submission) resolvePaths() error {
	for _, path := range slices.Concat(s.job.Inputs, s.job.LiteralInputs) {
		pattern, err := input.Pattern(path)
		if err != nil {
			return err
		}
		s.Spec.Inputs = append(s.Spec.Inputs, []byte(pattern))
	}
	output, err := storage.Resolve(s.job.Output)
	if err == nil && storage.IsLocal(output) {
		output, err = resolveParent(output)
	}
	s.Spec.Output = []byte(output)
	return err
}

// resolveParent follows the symbolic links above a path, so that two spellings
// of an output are one claim. The parent need not exist.
func resolveParent(path string) (string, error) {
	parent, err := filepath.EvalSymlinks(filepath.Dir(path))
	if errors.Is(err, fs.ErrNotExist) {
		parent, err = resolveParent(filepath.Dir(path))
	} else if err != nil {
		err = fmt.Errorf("cannot make a directory at %s: %w", path, err)
	}
	return filepath.Join(parent, filepath.Base(path)), err
}

func (s *Submission) checkPaths(ctx context.Context, store *storage.Store) (err error) {
	patterns := make([]string, len(s.Spec.Inputs))
	for i, pattern := range s.Spec.Inputs {
		patterns[i] = string(pattern)
	}
	output := string(s.Spec.Output)
	err = store.Probe(ctx, append([]string{output}, patterns...))
	if errors.Is(err, storage.ErrNotConfigured) {
		return errkind.Errorf(ErrInvalid, "%w", err)
	}
	if err != nil {
		return err
	}
	if err := s.checkLiteralInputs(ctx, store); err != nil {
		return err
	}
	var warnings []string
	if s.inputs, warnings, err = input.ListAndWarn(ctx, store, patterns, s.Settings); err != nil {
		return err
	}
	s.Warnings = append(s.Warnings, warnings...)
	if config.Overwrites(s.Settings) {
		return nil // checkReplaceable comes later
	}
	if s.Resume {
		return nil // the run may have been cut short just after it published
	}
	if storage.IsLocal(output) {
		_, err = os.Lstat(output) // a symbolic link that leads nowhere is in the way too
	} else {
		_, err = store.Stat(ctx, output)
	}
	switch {
	case err == nil:
		return errkind.Errorf(ErrOutputExists, "the output %s exists: remove it, or choose another; --overwrite replaces it",
			output)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	}
	return fmt.Errorf("cannot use the output: %w", err)
}

// pack fills in the program and the shipped files.
func (s *Submission) pack(ctx context.Context, store *storage.Store) error {
	if err := s.job.dropRepeatedFiles(); err != nil {
		return err
	}
	files := s.job.Files
	if s.job.Binary != "" {
		files = append([]File{{Path: s.job.Binary}}, files...)
	}
	var total int64
	for _, file := range files {
		parcel, err := packFile(ctx, store, file)
		if err != nil {
			return err
		}
		s.parcels = append(s.parcels, parcel)
		s.Spec.Files = append(s.Spec.Files, parcel.File)
		if total += parcel.File.Size; total > config.MaxShippedBytes {
			return errkind.Errorf(ErrInvalid, "with %q the job's files come to %s, past the limit of %s: "+
				"put large data where the trackers can read it",
				file.Path, config.FormatSize(total), config.FormatSize(config.MaxShippedBytes))
		}
	}
	switch {
	case s.job.Binary != "":
		s.Spec.Program = &pb.Program{Kind: &pb.Program_Binary{Binary: s.Spec.Files[0]}}
		s.Spec.Files = s.Spec.Files[1:]
	case s.job.Builtin != "":
		s.Spec.Program = &pb.Program{Kind: &pb.Program_Builtin{Builtin: s.job.Builtin}}
	default:
		s.Spec.Program = &pb.Program{Kind: &pb.Program_Script{Script: s.job.Script}}
	}
	return nil
}

func (s *Submission) chooseReducers() int {
	script := s.job.Script
	// A script may count on seeing every key, as it would in Hadoop.
	scriptReduces := script.GetReducer() != nil || script.GetAggregate() || script.GetHadoopLines()
	if !config.Reducers.IsSet(s.Settings) && scriptReduces {
		return 1
	}
	if !config.Reducers.IsSet(s.Settings) && s.sortsWhole() {
		return 1
	}
	return input.Reducers(s.inputs, s.Settings)
}

func (s *Submission) setReducers(n int) {
	s.Spec.Settings[config.Reducers.Name] = []byte(strconv.Itoa(n))
}
