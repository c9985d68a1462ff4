package hdfsmini

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

func TestTheLargestFileCanBeCompleted(t *testing.T) {
	holders := slices.Repeat([]string{strings.Repeat("n", 255)}, 3)
	commit := &hdfspb.CompleteRequest{Path: make([]byte, config.MaxPathBytes)}
	for range config.MaxFileBlocks {
		commit.Blocks = append(commit.Blocks, &hdfspb.CompleteRequest_Holders{Datanodes: holders})
	}
	fitInMessage(commit)
	size, last := proto.Size(commit), commit.Blocks[config.MaxFileBlocks-1]
	if size > 64<<20 || len(last.Datanodes) != 1 {
		t.Errorf("the request has %d bytes, and its last block %d holders", size, len(last.Datanodes))
	}
}
