package storage

import (
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage/s3"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// schemes lists every file system but this host's own.
var schemes = []*Scheme{
	{
		Name: "hdfsmini", prefix: hdfsRoot, form: "hdfs:///path (with no host, for the cluster's hdfsmini)",
		BytesRead: pb.StandardCounter_HDFS_BYTES_READ, BytesWritten: pb.StandardCounter_HDFS_BYTES_WRITTEN,
		resolve: resolveHDFS, newFS: newHDFS,
	},
	{
		Name: "S3", prefix: s3.Prefix, form: "s3://bucket/key",
		BytesRead: pb.StandardCounter_S3_BYTES_READ, BytesWritten: pb.StandardCounter_S3_BYTES_WRITTEN,
		resolve: s3.Resolve, newFS: newS3, checkJob: s3.CheckJob, signsIn: true, objects: true,
	},
}

// Local is the Scheme of this host's paths.
var Local = &Scheme{
	Name: "this host", prefix: "local", form: "a local path",
	BytesRead: pb.StandardCounter_FILE_BYTES_READ, BytesWritten: pb.StandardCounter_FILE_BYTES_WRITTEN,
}

// A Scheme is a kind of path, and the file system that serves it.
type Scheme struct {
	Name                    string
	BytesRead, BytesWritten pb.StandardCounter

	// prefix begins each of the scheme's paths, and form shows a user how to write one.
	prefix, form string
	// resolve cleans a path as a user wrote it, if it is one of this scheme.
	resolve func(userPath string) (path string, ok bool, err error)
	// newFS must not connect, since most jobs never use the file system.
	newFS func(*pb.Access, config.Settings) remoteFS
	// checkJob, if set, is CheckJob for one path.
	checkJob func(settings config.Settings, path string, isOutput bool) error
	// signsIn is set if each host needs credentials, and a job's settings say how to use them.
	signsIn bool
	// objects is set for an object store: see IsObjectStore.
	objects bool
}

// Schemes returns them all, with Local first.
func Schemes() []*Scheme { return append([]*Scheme{Local}, schemes...) }

// SchemeOf returns the Scheme of a resolved path.
func SchemeOf(path string) *Scheme {
	for _, s := range schemes {
		if strings.HasPrefix(path, s.prefix) {
			return s
		}
	}
	return Local
}

// PathKinds lists the kinds of path for a help text, as in "local or hdfs:///".
func PathKinds() string { return listSchemes(func(s *Scheme) string { return s.prefix }) }

func listSchemes(word func(*Scheme) string) string {
	var words []string
	for _, s := range Schemes() {
		words = append(words, word(s))
	}
	return strings.Join(words[:len(schemes)], ", ") + " or " + words[len(schemes)]
}

// IsObjectStore reports whether a path is in a store of keys. A directory there is
// only a prefix: a file may have its name, and it cannot appear in one step.
func IsObjectStore(path string) bool { return SchemeOf(path).objects }

// IncompleteMarker is in an output in an object store while its files appear, one by one.
// If _SUCCESS is there too, the output is whole.
const IncompleteMarker = "_mrmini_incomplete"

// CheckJob refuses, with no request to any store, a job that the stores of its paths
// cannot serve as its settings ask.
func CheckJob(settings config.Settings, output string, others []string) error {
	for i, path := range slices.Concat([]string{output}, others) {
		if check := SchemeOf(path).checkJob; check != nil {
			if err := check(settings, path, i == 0); err != nil {
				return err
			}
		}
	}
	return nil
}
