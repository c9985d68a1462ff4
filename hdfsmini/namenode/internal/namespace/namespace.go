// Package namespace keeps the NameNode's durable state in bbolt:
//
//	identity   "cluster"              Identity
//	           "draining"             DrainingHosts, once a host has been drained
//	entries    parent's id, name      Entry: a file or directory
//	uploads    file id                Entry: a file that has no name yet
//	series     series of file ids     Entry: only the last id handed out
//	members    datanode's name        Member
//	receipts   number of the change   Receipt, for the latest changes
//
// Ids are big-endian, and the root's is 0. An entry knows only its parent, so a
// rename moves one record. A file's size and block size say which blocks it has.
//
// A request that cannot be met gets a gRPC status error and changes nothing.
// Any other error is a failure of the disk.
package namespace

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

const (
	formatVersion = 1
	// keptReceipts outlasts any client's retries: at a thousand changes a
	// second, it covers more than a minute of the NameNode's running time.
	keptReceipts = 1 << 16

	remedy = "it is the only record of which blocks make which file, so keep it and the datanodes' directories, " +
		"and put a backup in its place"
)

var (
	identityBucket = []byte("identity")
	entriesBucket  = []byte("entries")
	uploadsBucket  = []byte("uploads")
	seriesBucket   = []byte("series")
	membersBucket  = []byte("members")
	receiptsBucket = []byte("receipts")
	clusterKey     = []byte("cluster")
)

// errUnchanged ends an Update that has nothing to write.
var errUnchanged = errors.New("nothing has changed")

// A Namespace may be viewed concurrently, but takes one Update at a time.
type Namespace struct {
	db       *boltfile.File
	cluster  string
	series   uint64 // of the files created from now on
	receipts map[uint64]bool
}

// Format describes a namespace's file. A new one gets a new cluster id.
func Format() boltfile.Format {
	return boltfile.Format{Owner: "NameNode", Version: formatVersion, Remedy: remedy, Init: initialize}
}

// Open opens or creates a file, and is New for it.
func Open(path string) (*Namespace, error) {
	db, err := boltfile.Open(path, Format())
	if err != nil {
		return nil, err
	}
	ns, err := New(db)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return ns, nil
}

// New returns the namespace in a file.
func New(db *boltfile.File) (*Namespace, error) {
	ns := &Namespace{db: db, series: newSeries(), receipts: map[uint64]bool{}}
	if err := db.View(ns.load); err != nil {
		return nil, fmt.Errorf("%s %w", db.Path(), err)
	}
	return ns, nil
}

var buckets = [][]byte{identityBucket, entriesBucket, uploadsBucket, seriesBucket, membersBucket, receiptsBucket}

func initialize(tx *boltfile.Tx) error {
	for _, name := range buckets {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	return boltfile.Put(tx.Bucket(identityBucket), clusterKey, &hdfspb.Identity{Cluster: rand.Text()})
}

func (ns *Namespace) load(tx *boltfile.Tx) error {
	for _, name := range buckets {
		if tx.Bucket(name) == nil {
			return fmt.Errorf("%w: it has no %s", boltfile.ErrDamaged, name)
		}
	}
	var identity hdfspb.Identity
	if err := boltfile.Decode(clusterKey, tx.Bucket(identityBucket).Get(clusterKey), &identity); err != nil {
		return err
	}
	ns.cluster = identity.GetCluster()
	for tx.Bucket(seriesBucket).Get(idKey(ns.series)) != nil {
		ns.series = newSeries()
	}
	return each(tx.Bucket(receiptsBucket), func(receipt *hdfspb.Receipt) { ns.receipts[receipt.GetRequest()] = true })
}

// Close releases the file.
func (ns *Namespace) Close() error { return ns.db.Close() }

// Snapshot returns a consistent copy of the file.
func (ns *Namespace) Snapshot() (content io.ReadCloser, err error) {
	err = ns.db.View(func(tx *boltfile.Tx) error {
		content, err = tx.Snapshot()
		return err
	})
	return content, err
}

// Cluster returns the id that tells this namespace's blocks from any other's.
func (ns *Namespace) Cluster() string { return ns.cluster }

// A Tx is a consistent view of the namespace, or one change to it.
type Tx struct {
	tx     *boltfile.Tx
	series uint64
}

// View calls read with a view.
func (ns *Namespace) View(read func(Tx) error) error {
	return ns.db.View(func(tx *boltfile.Tx) error { return read(Tx{tx, ns.series}) })
}

// Done reports whether the request has been carried out. It must not run
// during an Update.
func (ns *Namespace) Done(request uint64) bool { return ns.receipts[request] }

// Update makes a change whole and synced, or not at all. With it goes a receipt
// for the request, unless that is 0.
func (ns *Namespace) Update(request uint64, change func(Tx) error) error {
	var expired uint64
	err := ns.db.Update(func(tx *boltfile.Tx) (err error) {
		if err := change(Tx{tx, ns.series}); err != nil || request == 0 {
			return err
		}
		expired, err = addReceipt(tx.Bucket(receiptsBucket), request)
		return err
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	if err == nil && request != 0 {
		delete(ns.receipts, expired)
		ns.receipts[request] = true
	}
	return err
}

// addReceipt writes over the oldest receipt of a ring, and returns its request.
func addReceipt(receipts *boltfile.Bucket, request uint64) (expired uint64, err error) {
	number, err := receipts.NextSequence()
	if err != nil {
		return 0, err
	}
	key := idKey(number % keptReceipts)
	var oldest hdfspb.Receipt
	if _, err := get(receipts, key, &oldest); err != nil {
		return 0, err
	}
	return oldest.GetRequest(), boltfile.Put(receipts, key, &hdfspb.Receipt{Request: request})
}

func idKey(id uint64) []byte { return binary.BigEndian.AppendUint64(nil, id) }

// get reads the record under a key, if there is one.
func get(bucket *boltfile.Bucket, key []byte, record proto.Message) (found bool, err error) {
	value := bucket.Get(key)
	if value == nil {
		return false, nil
	}
	return true, boltfile.Decode(key, value, record)
}

func each[R any, P interface {
	*R
	proto.Message
}](bucket *boltfile.Bucket, visit func(P)) error {
	return bucket.ForEach(func(key, value []byte) error {
		record := P(new(R))
		if err := boltfile.Decode(key, value, record); err != nil {
			return err
		}
		visit(record)
		return nil
	})
}
