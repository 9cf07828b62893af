//go:build !purego

#include "textflag.h"

// SipHash's state is the four words v0 to v3. Y0 to Y3 hold those of the first four
// lanes, and Y4 to Y7 those of the others. Each step is taken for both, so that
// the processor has one to work on while the other waits.

DATA start<>+0(SB)/8, $0x736f6d6570736575
DATA start<>+8(SB)/8, $0x646f72616e646f6d
DATA start<>+16(SB)/8, $0x6c7967656e657261
DATA start<>+24(SB)/8, $0x7465646279746573
GLOBL start<>(SB), RODATA|NOPTR, $32

// The order of bytes that rotates two words left by 16 bits.
DATA by16<>+0(SB)/8, $0x0504030201000706
DATA by16<>+8(SB)/8, $0x0d0c0b0a09080f0e
GLOBL by16<>(SB), RODATA|NOPTR, $16

#define ROTATE(v, bits) \
	VPSLLQ $bits, v, Y8     \
	VPSRLQ $(64-bits), v, v \
	VPOR   Y8, v, v

#define FIRST_HALF(v0, v1, v2, v3) \
	VPADDQ  v1, v0, v0    \
	VPADDQ  v3, v2, v2    \
	ROTATE(v1, 13)        \
	VPSHUFB Y12, v3, v3   \
	VPXOR   v0, v1, v1    \
	VPXOR   v2, v3, v3    \
	VPSHUFD $0xb1, v0, v0

#define SECOND_HALF(v0, v1, v2, v3) \
	VPADDQ  v1, v2, v2    \
	VPADDQ  v3, v0, v0    \
	ROTATE(v1, 17)        \
	ROTATE(v3, 21)        \
	VPXOR   v2, v1, v1    \
	VPXOR   v0, v3, v3    \
	VPSHUFD $0xb1, v2, v2

#define ROUND \
	FIRST_HALF(Y0, Y1, Y2, Y3)  \
	FIRST_HALF(Y4, Y5, Y6, Y7)  \
	SECOND_HALF(Y0, Y1, Y2, Y3) \
	SECOND_HALF(Y4, Y5, Y6, Y7)

// START sets one word of the state from a half of the key.
#define START(constant, half, a, b) \
	VPBROADCASTQ constant, a \
	VPXOR        half, a, a  \
	VMOVDQA      a, b

// FLIP XORs AX into one word of the state.
#define FLIP(a, b) \
	VMOVQ        AX, X8   \
	VPBROADCASTQ X8, Y8   \
	VPXOR        Y8, a, a \
	VPXOR        Y8, b, b

#define SUM(v0, v1, v2, v3, to) \
	VPXOR   v0, v1, Y8 \
	VPXOR   v2, v3, Y9 \
	VPXOR   Y8, Y9, Y8 \
	VMOVDQU Y8, to

#define FINISH(offset) \
	ROUND                            \
	ROUND                            \
	ROUND                            \
	ROUND                            \
	SUM(Y0, Y1, Y2, Y3, offset(DI)) \
	SUM(Y4, Y5, Y6, Y7, offset+32(DI))

// func hashLanes(key *[2]uint64, words *[mostWords][lanes]uint64, count int, isWide bool, sums *[2][lanes]uint64)
TEXT ·hashLanes(SB), NOSPLIT, $0-40
	MOVQ           key+0(FP), AX
	MOVQ           words+8(FP), SI
	MOVQ           count+16(FP), CX
	MOVBLZX        isWide+24(FP), DX
	MOVQ           sums+32(FP), DI
	VBROADCASTI128 by16<>(SB), Y12
	VPBROADCASTQ   (AX), Y10
	VPBROADCASTQ   8(AX), Y11
	START(start<>+0(SB), Y10, Y0, Y4)
	START(start<>+8(SB), Y11, Y1, Y5)
	START(start<>+16(SB), Y10, Y2, Y6)
	START(start<>+24(SB), Y11, Y3, Y7)
	TESTL          DX, DX
	JEQ            word
	MOVQ           $0xee, AX
	FLIP(Y1, Y5)

word:
	VMOVDQU (SI), Y10
	VMOVDQU 32(SI), Y11
	VPXOR   Y10, Y3, Y3
	VPXOR   Y11, Y7, Y7
	ROUND
	ROUND
	VPXOR   Y10, Y0, Y0
	VPXOR   Y11, Y4, Y4
	ADDQ    $64, SI
	DECQ    CX
	JNE     word

	MOVQ    $0xff, AX
	MOVQ    $0xee, BX
	TESTL   DX, DX
	CMOVQNE BX, AX
	FLIP(Y2, Y6)
	FINISH(0)
	TESTL   DX, DX
	JEQ     done

	MOVQ $0xdd, AX
	FLIP(Y1, Y5)
	FINISH(64)

done:
	VZEROUPPER
	RET
