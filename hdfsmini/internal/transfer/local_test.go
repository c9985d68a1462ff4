package transfer

import (
	"bytes"
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/hdfsmini/internal/blockfile"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

func replicaFile(t *testing.T, id block.ID) []byte {
	file := bytes.NewBuffer(blockfile.Header(id))
	for number := range blockChunks {
		if err := blockfile.WriteChunk(file, &hdfspb.Chunk{Data: content(number), Checksum: id.Checksum(number, content(number))}); err != nil {
			t.Fatal(err)
		}
	}
	return file.Bytes()
}

func TestALocalReplicaIsReadFromItsFileForAsLongAsThatIsSound(t *testing.T) {
	whole := replicaFile(t, block.ID{})
	flipped := bytes.Clone(whole)
	flipped[len(flipped)/2]++
	for name, test := range map[string]struct {
		file     []byte
		datanode fault
		want     []string
	}{
		"sound":           {whole, sound, nil},
		"cut short":       {whole[:len(whole)-1], sound, []string{"a 0.2"}},
		"another block's": {replicaFile(t, block.ID{Index: 1}), sound, []string{"a 0.0"}},
		"rotten":          {flipped, rotten, []string{"a 0.1", "b 0.1"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "1h", "1h", test.datanode, sound)
			if err := os.WriteFile(r.file, test.file, 0o600); err != nil {
				t.Fatal(err)
			}
			if err := r.read(t, 1); err != nil {
				t.Fatal(err)
			}
			r.checkLog(t, test.want...)
		})
	}
}

func TestNoFileIsReadForAnotherHostOrWithTheSettingOff(t *testing.T) {
	for _, change := range []func(*rig){
		func(r *rig) { r.replicas[0].Host = "elsewhere" },
		func(r *rig) { r.peers.shortCircuit = false },
	} {
		r := newRig(t, "1h", "1h", sound)
		change(r)
		if err := os.WriteFile(r.file, replicaFile(t, block.ID{}), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := r.read(t, 1); err != nil {
			t.Fatal(err)
		}
		r.checkLog(t, "a 0.0")
	}
}

// Opening a pipe that has no writer hangs as a dead disk does.
func TestAHungLocalFileIsHedged(t *testing.T) {
	r := newRig(t, "10ms", "1h", stuck, sound)
	if err := syscall.Mkfifo(r.file, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := r.read(t, 1); err != nil {
		t.Error(err)
	}
	release, err := os.OpenFile(r.file, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(os.Remove(r.file), release.Close()); err != nil {
		t.Error(err)
	}
}
