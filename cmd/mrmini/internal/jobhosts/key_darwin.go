package jobhosts

import (
	"errors"
	"os"
)

func holdInMemory([]byte) (*os.File, error) {
	return nil, errors.New("only Linux can take part in a job with --hosts; `mrmini cluster start --hosts` works here")
}
