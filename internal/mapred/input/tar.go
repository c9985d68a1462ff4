package input

import (
	"archive/tar"
	"errors"
	"io"
)

type tarMembers struct {
	stream  *tarStream
	entries *tar.Reader
	damage  error
}

func openTar(content io.Reader) *tarMembers {
	stream := &tarStream{Reader: content}
	return &tarMembers{stream: stream, entries: tar.NewReader(stream)}
}

func (t *tarMembers) next() (member, error) {
	for {
		header, err := t.entries.Next()
		if isEnd(err) {
			// The library also takes an archive that stops short of its two blocks of zeros.
			if t.stream.overrun {
				return member{}, io.ErrUnexpectedEOF
			}
			return member{}, skipPadding(t.stream) // which lets a codec reach its checksum
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // No name is ever used as a path.
			return member{}, err
		}
		switch header.Typeflag {
		case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
			open := func() (io.Reader, error) { return t, nil }
			return member{name: header.Name, size: header.Size, open: open}, nil
		case tar.TypeLink, tar.TypeSymlink:
			return member{name: header.Name, isLink: true}, nil
		}
	}
}

// Read reads the current member.
func (t *tarMembers) Read(p []byte) (int, error) {
	n, err := t.entries.Read(p)
	if err != nil && !isEnd(err) {
		t.damage = err
	}
	return n, err
}

func (t *tarMembers) failure() error { return t.damage }

type tarStream struct {
	io.Reader
	overrun bool // more was asked for than it has
}

func (s *tarStream) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if n < len(p) && isEnd(err) {
		s.overrun = true
	}
	return n, err
}
