package rpc

import (
	"iter"
	"strings"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// Sizes in bytes. A list whose length is the user's doing goes in pages, since
// no count of items bounds a message.
const (
	// ChunkSize is how much bulk data to put in one message.
	ChunkSize = 256 << 10
	// PageSize is how much of a list to put in one message.
	PageSize = 1 << 20
	// MaxMessage is the most that either end accepts.
	MaxMessage = 64 << 20

	// An error's text travels in a header, where a byte may take three. gRPC's
	// default limit on headers, which is to fall to 8 KiB, would lose an error
	// that names two long paths.
	maxErrorText = 256 << 10
	maxHeaders   = 4 * maxErrorText
)

// Pages cuts a list into runs of at most PageSize. A larger item is a page by itself.
func Pages[M proto.Message](items []M) iter.Seq[[]M] {
	return func(yield func([]M) bool) {
		for rest := items; len(rest) > 0; {
			page := FirstPage(rest)
			if !yield(page) {
				return
			}
			rest = rest[len(page):]
		}
	}
}

// FirstPage returns the first of Pages, or nothing for an empty list.
func FirstPage[M proto.Message](items []M) []M {
	size := 0
	for i, item := range items {
		size += proto.Size(item)
		if size > PageSize && i > 0 {
			return items[:i:i]
		}
	}
	return items
}

// shorten cuts an error's text to what a header can carry, and keeps its code.
func shorten(err error) error {
	if err == nil || len(err.Error()) <= maxErrorText {
		return err
	}
	text := Message(err)
	return status.Error(status.Code(err), strings.ToValidUTF8(text[:min(len(text), maxErrorText)], "")+"...")
}
