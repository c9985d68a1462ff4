//go:build !linux

package script

import "errors"

func (*task) run(command, func(*lineWriter) error, func(line []byte) error) error {
	return errors.New("script jobs run only on Linux")
}
