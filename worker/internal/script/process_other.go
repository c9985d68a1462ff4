//go:build !linux

package script

import (
	"errors"
	"os"
)

var errNeedsLinux = errors.New("script jobs run only on Linux")

func adoptOrphans() error { return errNeedsLinux }

func enlargePipe(*os.File) {}

func descendants() ([]process, error) { return nil, errNeedsLinux }

func readsOtherPipe(int, *os.File) bool { return false }
