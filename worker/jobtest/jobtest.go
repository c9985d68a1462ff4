// Package jobtest runs a job in the test's own process, with no cluster and no
// files.
//
// It uses the engine that mrmini does, so records are cut, and pairs encoded,
// combined, partitioned and sorted, as in a real run. There is one map task. It
// is not retried, and no record is skipped.
package jobtest

import (
	"bytes"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/storage/memfs"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker"
	"github.com/mrmini/mrmini/worker/internal/bridge"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// Input is what a job runs on.
type Input struct {
	// Text is the content of a file "/input".
	Text string
	// Files are the contents of files by path. A relative path is under "/".
	Files map[string]string
	// Settings are as given with -D. Unless mapred.reduce.tasks says otherwise,
	// there is one reducer.
	Settings map[string]string
}

// A Result is what a job that succeeded left.
type Result struct {
	// Parts are the contents of the part files.
	Parts []string
	// Counters are the job's own, by group and name.
	Counters map[string]map[string]int64
	// Status is the last that the job set.
	Status string
}

// Output returns the part files joined.
func (r Result) Output() string { return strings.Join(r.Parts, "") }

// Run runs a job. An error or a panic of the job's is returned as an error, which
// wraps the job's own.
func Run[V any](job worker.Job[V], in Input) (Result, error) {
	program, err := bridge.Program(job)
	if err != nil {
		return Result{}, err
	}
	settings, err := config.Check(in.Settings)
	if err != nil {
		return Result{}, err
	}
	records, err := in.records(settings)
	if err != nil {
		return Result{}, err
	}
	direct, err := engine.NewDirect(program, settings, input.Reducers(nil, settings))
	if err != nil {
		return Result{}, err
	}
	parts, err := direct.Run(records)
	if err != nil {
		return Result{}, err
	}
	return newResult(direct, parts), nil
}

func newResult(direct *engine.Direct, parts [][]byte) Result {
	result := Result{Counters: map[string]map[string]int64{}, Status: direct.Status()}
	for _, part := range parts {
		result.Parts = append(result.Parts, string(part))
	}
	for _, counter := range direct.Counters().User {
		if result.Counters[counter.Group] == nil {
			result.Counters[counter.Group] = map[string]int64{}
		}
		result.Counters[counter.Group][counter.Name] = counter.Value
	}
	return result
}

// records returns the records of all files, in name order.
func (in Input) records(settings config.Settings) (records []engine.Record, err error) {
	if err := input.CheckSettings(settings); err != nil {
		return nil, err
	}
	files := map[string]string{}
	if in.Text != "" {
		files["/input"] = in.Text
	}
	for name, text := range in.Files {
		files[path.Join("/", name)] += text
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		records, err = appendRecords(records, name, files[name], settings)
		if err != nil {
			return nil, err
		}
	}
	return records, nil
}

func appendRecords(records []engine.Record, name, text string, settings config.Settings) ([]engine.Record, error) {
	ctx, fs := context.Background(), memfs.New()
	fs.WriteFile(name, []byte(text))
	info, err := fs.Stat(ctx, name)
	if err != nil {
		return nil, err
	}
	whole := &pb.FileRange{
		Path:           []byte(name),
		Length:         info.Size,
		FileSize:       info.Size,
		FileModifiedNs: info.Modified.UnixNano(),
	}
	if input.IsWholeFile(settings) {
		return append(records, engine.Record{File: name, Data: []byte(text)}), nil
	}
	reader := input.New(fs, settings).NewReader(ctx, whole)
	defer reader.Close()
	for reader.NextFile() {
		for reader.Next() {
			file, record := reader.File(), reader.Record()
			data := bytes.Clone(record.Data)
			records = append(records, engine.Record{
				File: file.Name, Header: file.Header, Offset: record.Offset, Data: data,
			})
		}
	}
	return records, reader.Err()
}
