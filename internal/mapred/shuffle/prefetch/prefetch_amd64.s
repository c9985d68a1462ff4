//go:build !purego

#include "textflag.h"

// func lines(base unsafe.Pointer, stride uintptr, indexes []uint32, reach int)
TEXT ·lines(SB), NOSPLIT, $0-48
	MOVQ base+0(FP), SI
	MOVQ stride+8(FP), DX
	MOVQ indexes_base+16(FP), BX
	MOVQ indexes_len+24(FP), CX
	MOVQ reach+40(FP), DI
	JMP  test

next:
	MOVL  (BX), AX
	ADDQ  $4, BX
	IMULQ DX, AX
	ADDQ  SI, AX
	PREFETCHT0 (AX)
	MOVQ  DI, R8

line:
	PREFETCHT0 (AX)(R8*1)
	SUBQ       $64, R8
	JGT        line

test:
	DECQ CX
	JGE  next
	RET
