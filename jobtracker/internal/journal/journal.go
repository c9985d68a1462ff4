// Package journal stores the JobTracker's records in a bbolt file: what it
// needs to recover, and the history of ended jobs.
//
// Format version 2 has these buckets. Values are checksummed protobuf records,
// and numbers in keys are big-endian.
//
//	meta       "next" -> JobRequest naming the next job
//	           "draining" -> DrainingHosts, once a host has been drained
//	           "padding" -> Chunk of zeros, left by a crash in MakeRoom
//	trackers   name -> TrackerRecord
//	tokens     submit token -> JobRequest naming its job
//	splits     name of a split set -> a bucket: "s" map -> Split, "k" number -> Kept
//	jobs       job number -> a bucket:
//	             "i" -> JobRequest naming the job
//	             "p" -> Plan without splits and what is kept
//	             "s" map -> Split, unless there is a "t"
//	             "k" number -> Kept, likewise
//	             "t" -> Plan with only the name of its split set
//	             "a" kind task number -> Attempt
//	             "e" sequence -> Event
//	             "v" -> Verdict
//	             "z" -> JobStatus, once the job has ended
//	             "~" -> JobRequest, once the job has expired and is being deleted
//
// With several JobTrackers the file also has the buckets "files", of filestore, and
// "replica", of internal/replicate.
//
// Version 1 had no splits bucket, "i", "t" or "~". All its jobs had the stamp of
// "next", of which only the number is used now.
//
// The file has one writer at a time, and every turn of the scheduler waits for
// it. So what grows with a job is stored and deleted in many small transactions,
// and one small record makes it count or cease to.
package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const formatVersion = 2

const remedy = "keep it, and put a backup in its place; or move it aside to start with no history, " +
	"which forgets the running jobs and leaves published output alone"

var (
	metaBucket     = []byte("meta")
	trackersBucket = []byte("trackers")
	tokensBucket   = []byte("tokens")
	jobsBucket     = []byte("jobs")
	splitsBucket   = []byte("splits")
	buckets        = [][]byte{metaBucket, trackersBucket, tokensBucket, jobsBucket, splitsBucket}

	nextKey     = []byte("next")
	drainingKey = []byte("draining")
	paddingKey  = []byte("padding")
	idKey       = []byte("i")
	planKey     = []byte("p")
	splitSetKey = []byte("t")
	verdictKey  = []byte("v")
	statusKey   = []byte("z")
	expiredKey  = []byte("~") // sorts last, and so is deleted last
)

const splitPrefix, keptPrefix, attemptPrefix, eventPrefix = 's', 'k', 'a', 'e'

// ErrNotFound says that the history has no such job or attempt.
var ErrNotFound = errors.New("is not in the history")

// A Journal is safe for concurrent use.
type Journal struct {
	db    *boltfile.File
	stamp int64 // of the jobs that are submitted from now on

	// storing is read-locked for each split set whose plan may be yet to come.
	storing sync.RWMutex
}

// Format describes a journal's file, which is created at now if it is new.
func Format(now time.Time) boltfile.Format {
	format := boltfile.Format{Owner: "JobTracker", Version: formatVersion, Remedy: remedy, Upgrade: upgrade}
	format.Init = func(tx *boltfile.Tx) error {
		for _, name := range buckets {
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		return boltfile.Put(tx.Bucket(metaBucket), nextKey, jobRecord(id.Job{Stamp: now.UnixMicro(), Number: 1}))
	}
	return format
}

// Open opens or creates a file, and is New for it.
func Open(path string, now time.Time) (*Journal, error) {
	db, err := boltfile.Open(path, Format(now))
	if err != nil {
		return nil, err
	}
	j, err := New(db, now)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return j, nil
}

// New returns the journal in a file. The ids of the jobs to come are stamped with
// now. The file alone cannot keep them from repeating, since it may be a backup or
// a copy, which knows nothing of the jobs that the original went on to number.
func New(db *boltfile.File, now time.Time) (*Journal, error) {
	j := &Journal{db: db, stamp: now.UnixMicro()}
	return view(j, func(r *reader) *Journal {
		for _, name := range buckets {
			if r.tx.Bucket(name) == nil {
				r.fail(fmt.Errorf("%s %w: it has no bucket %q", db.Path(), boltfile.ErrDamaged, name))
			}
		}
		return j
	})
}

func upgrade(tx *boltfile.Tx, _ int) error {
	if _, err := tx.CreateBucket(splitsBucket); err != nil {
		return err
	}
	meta, jobs := tx.Bucket(metaBucket), tx.Bucket(jobsBucket)
	if meta == nil || jobs == nil {
		return fmt.Errorf("%w: it lacks a bucket", boltfile.ErrDamaged)
	}
	r := &reader{tx: tx}
	next := r.jobID(meta, nextKey)
	if r.err != nil {
		return r.err
	}
	return jobs.ForEachBucket(func(key []byte) error {
		if len(key) != 8 {
			return fmt.Errorf("%w: %.80q is not a job's key", boltfile.ErrDamaged, key)
		}
		job := id.Job{Stamp: next.Stamp, Number: int(binary.BigEndian.Uint64(key))}
		return boltfile.Put(jobs.Bucket(key), idKey, jobRecord(job))
	})
}

// Close closes the file, and waits for calls in progress.
func (j *Journal) Close() error { return j.db.Close() }

// Write stores a batch durably, all or none. After an error the scheduler is
// ahead of the disk, and must not be used again.
func (j *Journal) Write(batch Batch) error {
	if len(batch) == 0 {
		return nil
	}
	return j.db.Update(batch.apply)
}

// MakeRoom succeeds if the file can take size more bytes. It writes that much
// and deletes it, which leaves the pages for the next writes.
func (j *Journal) MakeRoom(size int) error {
	err := j.db.Update(func(tx *boltfile.Tx) error {
		return boltfile.Put(tx.Bucket(metaBucket), paddingKey, &pb.Chunk{Data: make([]byte, size)})
	})
	if err != nil {
		return err
	}
	return j.db.Update(func(tx *boltfile.Tx) error { return tx.Bucket(metaBucket).Delete(paddingKey) })
}

func jobRecord(job id.Job) *pb.JobRequest { return &pb.JobRequest{Job: job.String()} }

func jobKey(job id.Job) []byte { return binary.BigEndian.AppendUint64(nil, uint64(job.Number)) }

func numberedKey(prefix byte, n int64) []byte {
	return binary.BigEndian.AppendUint64([]byte{prefix}, uint64(n))
}

func attemptKey(a id.Attempt) []byte {
	key := binary.BigEndian.AppendUint32([]byte{attemptPrefix, byte(a.Task.Kind)}, uint32(a.Task.Index))
	return binary.BigEndian.AppendUint32(key, uint32(a.Number))
}
