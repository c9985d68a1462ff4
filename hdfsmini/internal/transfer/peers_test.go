package transfer

import (
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/base/diskspace"
)

func TestAFullDatanodeIsKnownByItsCodeAndNotByItsWords(t *testing.T) {
	for code, want := range map[codes.Code]bool{codes.ResourceExhausted: true, codes.Internal: false} {
		failures := Failures{"a": silentFor(1), "b": failedWith(status.Error(code, "no space left on device"))}
		if got := diskspace.IsFull(failures); got != want {
			t.Errorf("%v: got %v, want %v", code, got, want)
		}
	}
}
