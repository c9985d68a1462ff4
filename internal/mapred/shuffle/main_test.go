package shuffle

import (
	"testing"

	"github.com/mrmini/mrmini/internal/testutil/proptest"
)

func TestMain(m *testing.M) { proptest.Main(m) }
