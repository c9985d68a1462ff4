package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/mrmini/mrmini/internal/testutil/s3test"
)

const bucketName = "bench"

// A bucket is on a MinIO of its own, and holds an input under "in/".
type bucket struct {
	*bench
	address string
	client  *minio.Client
}

// withBucket starts MinIO for f, with a copy of the files in a directory.
func (b *bench) withBucket(input string, f func(*bucket) error) error {
	if _, err := exec.LookPath("minio"); err != nil {
		fmt.Println("  skipped: minio is not installed; .ci/run installs it")
		return nil
	}
	dir := filepath.Join(b.work, "minio")
	defer os.RemoveAll(dir)
	server, err := s3test.StartMinIO(b.ctx, dir)
	if err != nil {
		return err
	}
	defer server.Stop()
	core, err := s3test.NewClient(server.Address)
	if err != nil {
		return err
	}
	s := &bucket{b, server.Address, core.Client}
	if err := s.fill(input); err != nil {
		return err
	}
	return f(s)
}

func (s *bucket) fill(dir string) error {
	files, err := os.ReadDir(dir)
	if err := errors.Join(err, s.client.MakeBucket(s.ctx, bucketName, minio.MakeBucketOptions{})); err != nil {
		return err
	}
	var puts errgroup.Group
	puts.SetLimit(8)
	for _, file := range files {
		puts.Go(func() error {
			_, err := s.client.FPutObject(s.ctx, bucketName, "in/"+file.Name(), filepath.Join(dir, file.Name()),
				minio.PutObjectOptions{DisableContentSha256: true})
			return err
		})
	}
	return puts.Wait()
}

func (s *bucket) countWords(endpoint, output string) (sample, error) {
	return s.command(slices.Concat([]string{"env"}, s3test.Environment(endpoint), []string{
		s.mrmini, "run", "--local", "wordcount", "--input", "s3://" + bucketName + "/in", "--output", output,
	})...)
}

// reader counts the bucket's words into a local directory.
func (s *bucket) reader(name, endpoint string) contender {
	return contender{name: name, run: func(output string) (sample, error) { return s.countWords(endpoint, output) }}
}

// writer counts them into the bucket. Its output is fetched after the timing.
func (s *bucket) writer(name string) contender {
	return contender{name: name, run: func(output string) (sample, error) {
		run, err := s.countWords("http://"+s.address, "s3://"+bucketName+"/out")
		for object := range s.client.ListObjectsIter(s.ctx, bucketName, minio.ListObjectsOptions{Prefix: "out/"}) {
			local := filepath.Join(output, filepath.Base(object.Key))
			err = errors.Join(err, object.Err,
				s.client.FGetObject(s.ctx, bucketName, object.Key, local, minio.GetObjectOptions{}),
				s.client.RemoveObject(s.ctx, bucketName, object.Key, minio.RemoveObjectOptions{}))
		}
		return run, err
	}}
}

func s3WordCount(b *bench) error {
	input, err := b.gibibytes(zipfText, 1)
	if err != nil {
		return err
	}
	return b.withBucket(input, func(s *bucket) error {
		results, err := b.race(sameLines, b.job("local files", input, "wordcount"),
			s.reader("from MinIO", "http://"+s.address), s.writer("from and to MinIO"))
		if err != nil {
			return err
		}
		b.figure("time from MinIO, against local files", paired(results[1], results[0], ratio), "times", atMost(1.5))
		b.figure("time from and to MinIO, likewise", paired(results[2], results[0], ratio), "times", target{})
		return nil
	})
}

func s3SmallObjects(b *bench) error {
	const objectSize = 10 << 10
	objects := b.scaled(10_000)
	input, err := b.sized(zipfText, objects*objectSize, objects)
	if err != nil {
		return err
	}
	return b.withBucket(input, func(s *bucket) error {
		proxy := s3test.NewProxy(s.address)
		defer proxy.Close()
		_, err := b.race(sameLines, b.job("local files", input, "wordcount"),
			s.reader("from MinIO", "http://"+s.address), s.reader("from MinIO, through a counting proxy", proxy.URL()))
		if err != nil {
			return err
		}
		requests, ofObjects := proxy.Requests(), 0
		for _, request := range requests {
			if strings.Contains(request, "/in/part-") {
				ofObjects++
			}
		}
		runs := float64(b.runs)
		b.figure("requests for each object", float64(ofObjects)/runs/float64(objects), "", atMost(1))
		b.figure("other requests of a job", float64(len(requests)-ofObjects)/runs, "", target{})
		return nil
	})
}
