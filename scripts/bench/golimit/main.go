//go:build linux

// Command golimit is the practical limit for word count: one process, two
// goroutines, everything in memory, no fault tolerance.
//
//	golimit INPUT_DIR OUTPUT_FILE
package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"log"
	"math/bits"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"unsafe"
)

const (
	workers  = 2
	batchLen = 256
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// alloc returns n zeroed values on huge pages, where the kernel grants them.
// T must hold no pointers. The memory is never freed.
func alloc[T any](n int) []T {
	size := n*int(unsafe.Sizeof(*new(T))) + 1
	mem, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	check(err)
	_ = syscall.Madvise(mem, syscall.MADV_HUGEPAGE)
	return unsafe.Slice((*T)(unsafe.Pointer(&mem[0])), n)
}

func mapFiles(dir string) (files [][]byte) {
	entries, err := os.ReadDir(dir)
	check(err)
	for _, e := range entries {
		f, err := os.Open(filepath.Join(dir, e.Name()))
		check(err)
		info, err := f.Stat()
		check(err)
		if info.Size() > 0 {
			data, err := syscall.Mmap(int(f.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_SHARED)
			check(err)
			files = append(files, data)
		}
		check(f.Close())
	}
	return files
}

// A table counts words. Those under 16 bytes sit zero-padded in the slots of an
// open-addressed hash table; longer ones go to a map.
type table struct {
	hot   [1 << 15]slot // fits the CPU cache; first come, so mostly frequent words
	slots []slot
	used  int
	long  map[string]uint64
	sink  uint64 // keeps addBatch's prefetching loads alive
}

type slot struct{ lo, hi, n uint64 }

func (s slot) hash() uint64 {
	a, b := bits.Mul64(s.lo^0x9e3779b97f4a7c15, s.hi^0xd6e8feb86659fd93)
	return (a ^ b) * 0x9e3779b97f4a7c15 >> 32
}

func (t *table) add(s slot) {
	for i := s.hash(); ; i++ {
		p := &t.slots[i&uint64(len(t.slots)-1)]
		if p.lo == s.lo && p.hi == s.hi {
			p.n += s.n
			return
		}
		if p.n == 0 {
			*p = s
			break
		}
	}
	if t.used++; t.used > len(t.slots)/2 {
		old := t.slots
		t.slots, t.used = alloc[slot](2*len(old)), 0
		t.addAll(old)
	}
}

func (t *table) addAll(slots []slot) {
	for _, s := range slots {
		if s.n > 0 {
			t.add(s)
		}
	}
}

// addBatch works in passes with few branches, so that cache misses overlap.
func (t *table) addBatch(batch []slot) {
	var at [batchLen]uint16
	for i, s := range batch {
		at[i] = uint16(s.hash() % uint64(len(t.hot)))
	}
	var hit [batchLen]uint8
	for i, s := range batch {
		var h uint8
		if p := &t.hot[at[i]]; (p.lo^s.lo)|(p.hi^s.hi) == 0 {
			h = 1
		}
		hit[i] = h
	}
	for i := range batch {
		t.hot[at[i]].n += uint64(hit[i])
	}
	misses := 0
	for i, s := range batch {
		batch[misses] = s
		misses += int(1 - hit[i])
	}
	var sum uint64
	for _, s := range batch[:misses] {
		sum += t.slots[s.hash()&uint64(len(t.slots)-1)].n
	}
	t.sink = sum
	for _, s := range batch[:misses] {
		if p := &t.hot[s.hash()%uint64(len(t.hot))]; p.n == 0 {
			*p = s
		} else {
			t.add(s)
		}
	}
}

// wordLen is the number of bytes in x before the first one <= ' ', or 8.
func wordLen(x uint64) int {
	const ones = 0x0101010101010101
	return bits.TrailingZeros64((x-ones*0x21)&^x&(ones*0x80)) / 8
}

// count treats every byte <= ' ' as a separator.
func (t *table) count(data []byte) {
	batch := make([]slot, 0, batchLen)
	for i := 0; i < len(data); {
		var lo, hi uint64
		if i+16 <= len(data) {
			lo, hi = binary.LittleEndian.Uint64(data[i:]), binary.LittleEndian.Uint64(data[i+8:])
		} else {
			var tail [16]byte
			copy(tail[:], data[i:])
			lo, hi = binary.LittleEndian.Uint64(tail[:]), binary.LittleEndian.Uint64(tail[8:])
		}
		n := wordLen(lo)
		m := wordLen(hi) & -(n >> 3) // zero unless the word fills lo
		lo, hi, n = lo&(1<<uint(8*n)-1), hi&(1<<uint(8*m)-1), n+m
		if n == 16 {
			for i+n < len(data) && data[i+n] > ' ' {
				n++
			}
			t.long[string(data[i:i+n])]++
		} else if n > 0 {
			if batch = append(batch, slot{lo, hi, 1}); len(batch) == cap(batch) {
				t.addBatch(batch)
				batch = batch[:0]
			}
		}
		i += n + 1
	}
	t.addAll(batch)
}

func countWords(files [][]byte) *table {
	var tables [workers]*table
	var counting sync.WaitGroup
	for w := range workers {
		counting.Go(func() {
			tables[w] = &table{slots: make([]slot, 1<<16), long: map[string]uint64{}}
			for i := w; i < len(files); i += workers {
				tables[w].count(files[i])
				check(syscall.Munmap(files[i]))
			}
			tables[w].addAll(tables[w].hot[:])
		})
	}
	counting.Wait()
	sum := tables[0]
	for _, t := range tables[1:] {
		sum.addAll(t.slots)
		for word, n := range t.long {
			sum.long[word] += n
		}
	}
	return sum
}

func write(path string, counts *table) {
	f, err := os.Create(path)
	check(err)
	w := bufio.NewWriterSize(f, 256<<10)
	for _, s := range counts.slots {
		if s.n > 0 {
			b := binary.LittleEndian.AppendUint64(w.AvailableBuffer(), s.lo)
			b = bytes.TrimRight(binary.LittleEndian.AppendUint64(b, s.hi), "\x00")
			_, _ = w.Write(append(strconv.AppendUint(append(b, '\t'), s.n, 10), '\n')) // Flush tells
		}
	}
	for word, n := range counts.long {
		fmt.Fprintf(w, "%s\t%d\n", word, n)
	}
	check(w.Flush())
	check(f.Close())
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: golimit INPUT_DIR OUTPUT_FILE")
	}
	write(os.Args[2], countWords(mapFiles(os.Args[1])))
}
