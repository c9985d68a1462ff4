package input

// A background is a function that runs in a goroutine of its own. Whoever starts
// one waits for it. The wait needs no deadline, since the function only decodes a
// bounded number of bytes, or reads a source, which has its own.
type background struct {
	done     chan struct{}
	panicked any
}

func inBackground(f func()) *background {
	b := &background{done: make(chan struct{})}
	go func() {
		defer close(b.done)
		defer func() { b.panicked = recover() }()
		f()
	}()
	return b
}

// wait passes on a panic, so that a server can still recover from a decoder's.
func (b *background) wait() {
	<-b.done
	if cause := b.panicked; cause != nil {
		b.panicked = nil
		panic(cause)
	}
}
