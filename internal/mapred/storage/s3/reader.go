package s3

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/minio/minio-go/v7"
)

const (
	// leastWindow is what a request asks for outside the expected stretch, as for a
	// header, or for the end of a split's last record.
	leastWindow = 64 << 10
	// windowGrowth keeps the requests few where such a read goes on.
	windowGrowth = 8
)

// A Reader reads one version of an object. Every request is conditional on that
// version, so it gives that version's bytes or fails.
type Reader struct {
	ctx     context.Context
	client  *Client
	version Object

	expectedFrom, expectedTo int64
	window                   int64

	offset  int64
	body    io.ReadCloser // nil, or gives the bytes from offset to bodyEnd
	bodyEnd int64
}

// NewReader makes no request. The caller expects to read length bytes from offset,
// which then cost one, but may read any others.
func (c *Client) NewReader(ctx context.Context, version Object, offset, length int64) *Reader {
	return &Reader{
		ctx: ctx, client: c, version: version,
		expectedFrom: offset, expectedTo: offset + length, window: leastWindow,
	}
}

// Read goes on from its offset if the stream breaks or stalls.
func (r *Reader) Read(p []byte) (n int, err error) {
	if r.offset >= r.version.Size {
		return 0, io.EOF
	}
	if len(p) == 0 {
		return 0, nil
	}
	err = r.client.call(r.ctx, "read", r.version.Path, func(bucket, key string) (err error) {
		n, err = r.readOnce(bucket, key, p)
		return err
	})
	return n, err
}

// readOnce gives some bytes or an error, never both.
func (r *Reader) readOnce(bucket, key string, p []byte) (int, error) {
	if r.body == nil {
		if err := r.request(bucket, key); err != nil {
			return 0, err
		}
	}
	n, err := io.ReadAtLeast(r.body, p[:min(int64(len(p)), r.bodyEnd-r.offset)], 1)
	r.offset += int64(n)
	if err != nil || r.offset == r.bodyEnd {
		r.closeBody()
	}
	return n, err
}

func (r *Reader) request(bucket, key string) error {
	end := r.offset + r.window
	if r.expectedFrom <= r.offset && r.offset < r.expectedTo {
		end = r.expectedTo
	}
	end = min(end, r.version.Size)

	var options minio.GetObjectOptions
	options.Set("Range", fmt.Sprintf("bytes=%d-%d", r.offset, end-1))
	if r.version.ETag != "" {
		options.Set("If-Match", `"`+r.version.ETag+`"`)
	}
	body, info, header, err := r.client.api.GetObject(r.ctx, bucket, key, options)
	if err != nil {
		return err
	}
	if err := r.checkAnswer(info, header.Get("Content-Range")); err != nil {
		_ = body.Close() // It was not read.
		return err
	}
	r.body, r.bodyEnd = body, end
	r.window = min(windowGrowth*r.window, r.version.Size)
	return nil
}

// checkAnswer does not trust a server to have heeded If-Match and Range.
func (r *Reader) checkAnswer(got minio.ObjectInfo, contentRange string) error {
	first, last, size := int64(0), int64(0), got.Size
	if contentRange != "" {
		if _, err := fmt.Sscanf(contentRange, "bytes %d-%d/%d", &first, &last, &size); err != nil {
			return fmt.Errorf("its Content-Range is %q", contentRange)
		}
	}
	switch {
	case got.ETag != r.version.ETag && r.version.ETag != "", size != r.version.Size:
		return errReplaced
	case first != r.offset:
		return r.client.refused("does not serve the range that was asked for", checkEndpoint)
	}
	return nil
}

// Seek makes no request.
func (r *Reader) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += r.offset
	case io.SeekEnd:
		offset += r.version.Size
	}
	if offset < 0 {
		return 0, pathError("seek", r.version.Path, errors.New("the offset is negative"))
	}
	if offset != r.offset {
		r.closeBody()
		r.offset, r.window = offset, leastWindow
	}
	return offset, nil
}

// Close never fails.
func (r *Reader) Close() error {
	r.closeBody()
	return nil
}

func (r *Reader) closeBody() {
	if r.body != nil {
		_ = r.body.Close() // It was only read.
		r.body = nil
	}
}
