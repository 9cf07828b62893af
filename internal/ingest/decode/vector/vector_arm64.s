//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// MARK16 ORs 16 bytes into V3. It then keeps, of each that is in V0, V1 or V2, its own bit from V4.
#define MARK16(text) \
	VORR  text, V3.B16, V3.B16   \
	VCMEQ text, V0.B16, V5.B16   \
	VCMEQ text, V1.B16, V6.B16   \
	VCMEQ text, V2.B16, text     \
	VORR  V5.B16, V6.B16, V5.B16 \
	VORR  V5.B16, text, text     \
	VAND  V4.B16, text, text

// func mark(text []byte, a, b, c byte, words []uint64) (isASCII bool)
// It follows markPlain.
TEXT ·mark(SB), NOSPLIT, $0-57
	MOVD  text_base+0(FP), R0
	MOVD  text_len+8(FP), R1
	MOVD  words_base+32(FP), R2
	MOVBU a+24(FP), R3
	VDUP  R3, V0.B16
	MOVBU b+25(FP), R3
	VDUP  R3, V1.B16
	MOVBU c+26(FP), R3
	VDUP  R3, V2.B16
	VEOR  V3.B16, V3.B16, V3.B16
	MOVD  $0x8040201008040201, R3
	VDUP  R3, V4.D2

block:
	VLD1.P 64(R0), [V16.B16, V17.B16, V18.B16, V19.B16]
	MARK16(V16.B16)
	MARK16(V17.B16)
	MARK16(V18.B16)
	MARK16(V19.B16)

	// Adding neighbours three times brings each eight bytes' bits into one byte.
	VADDP  V17.B16, V16.B16, V16.B16
	VADDP  V19.B16, V18.B16, V18.B16
	VADDP  V18.B16, V16.B16, V16.B16
	VADDP  V16.B16, V16.B16, V16.B16
	VMOV   V16.D[0], R3
	MOVD.P R3, 8(R2)
	SUBS   $const_block, R1
	BGT    block

	VMOV V3.D[0], R3
	VMOV V3.D[1], R4
	ORR  R4, R3
	TST  $0x8080808080808080, R3
	CSET EQ, R3
	MOVB R3, isASCII+56(FP)
	RET

// Places in the record are addresses here, and become offsets as they are written.
#define TEXT_AT R0  // the record's first byte
#define TABLE   R1
#define FOUND   R2  // where the next wanted value is noted
#define COUNT   R3
#define AT      R4  // just past the last member that matched
#define LAST    R5  // its number
#define NEXT    R6  // the number of the one that is being tried
#define ENTRY   R7  // its place in the table
#define START   R8  // of its value
#define PAST    R9  // how far that has been read
#define SIZE    R10 // of an entry

// ADVANCE moves PAST to the first of the 16 bytes there that V5 marks, or else past them all and to again.
#define ADVANCE(again) \
	VMOV V5.D[0], R11      \
	VMOV V5.D[1], R12      \
	RBIT R11, R11          \
	RBIT R12, R12          \
	CLZ  R11, R11          \
	CLZ  R12, R12          \
	ADD  $64, R12          \
	CMP  $64, R11          \
	CSEL EQ, R12, R11, R11 \
	ADD  R11>>3, PAST      \
	CMP  $128, R11         \
	BEQ  again

// DIGITS moves PAST over the digits there. It takes a name for its label.
// A byte less the first digit is no digit if it is at least ten.
#define DIGITS(again) \
again:                             \
	VLD1  (PAST), [V5.B16]       \
	VSUB  V3.B16, V5.B16, V5.B16 \
	VUMIN V4.B16, V5.B16, V5.B16 \
	VCMEQ V4.B16, V5.B16, V5.B16 \
	ADVANCE(again)

// func skip(m *Members, at int, last Member) (end int, newest Member, count int)
// It follows skipPlain.
TEXT ·skip(SB), NOSPLIT, $0-48
	MOVD  m+0(FP), R11
	MOVD  Members_text(R11), TEXT_AT
	MOVD  Members_table(R11), TABLE
	ADD   $Members_found, R11, FOUND
	MOVD  ZR, COUNT
	MOVD  at+8(FP), AT
	ADD   TEXT_AT, AT
	MOVWU last+16(FP), LAST
	MOVD  $expected__size, SIZE
	MADD  SIZE, TABLE, LAST, ENTRY
	VMOVI $0x22, V0.B16            // a quote
	VMOVI $0x5c, V1.B16            // a backslash
	VMOVI $0x1f, V2.B16            // the last control character
	VMOVI $0x30, V3.B16            // the first digit
	VMOVI $10, V4.B16

member:
	MOVWU expected_next(ENTRY), NEXT
	MADD  SIZE, TABLE, NEXT, ENTRY
	VLD1  (ENTRY), [V16.B16, V17.B16, V18.B16, V19.B16] // the lead, and then the mask
	VLD1  (AT), [V5.B16, V6.B16]
	VAND  V18.B16, V5.B16, V5.B16
	VAND  V19.B16, V6.B16, V6.B16
	VEOR  V16.B16, V5.B16, V5.B16
	VEOR  V17.B16, V6.B16, V6.B16
	VORR  V6.B16, V5.B16, V5.B16
	VMOV  V5.D[0], R11
	VMOV  V5.D[1], R12
	ORR   R12, R11
	CBNZ  R11, stop
	MOVWU expected_length(ENTRY), START
	ADD   AT, START
	MOVBU (START), R13
	CMP   $'"', R13
	BNE   word
	ADD   $1, START, PAST

string:
	VLD1    (PAST), [V5.B16]
	VCMEQ   V5.B16, V0.B16, V6.B16
	VCMEQ   V5.B16, V1.B16, V7.B16
	VUMIN   V5.B16, V2.B16, V8.B16
	VCMEQ   V5.B16, V8.B16, V5.B16
	VORR    V6.B16, V7.B16, V6.B16
	VORR    V6.B16, V5.B16, V5.B16
	ADVANCE(string)
	MOVBU.P 1(PAST), R11
	CMP     $'"', R11
	BNE     stop

matched:
	MOVD  PAST, AT
	MOVD  NEXT, LAST
	MOVBU expected_isWanted(ENTRY), R11
	CBZ   R11, member
	SUB   TEXT_AT, START, R11
	SUB   TEXT_AT, PAST, R12
	MOVW  NEXT, Found_Member(FOUND)
	MOVW  R11, Found_Start(FOUND)
	MOVW  R12, Found_End(FOUND)
	ADD   $Found__size, FOUND
	ADD   $1, COUNT
	CMP   $const_mostFound, COUNT
	BLT   member

stop:
	SUB  TEXT_AT, AT
	MOVD AT, end+24(FP)
	MOVW LAST, newest+32(FP)
	MOVD COUNT, count+40(FP)
	RET

word:
	CMP     $'9', R13
	BLS     number
	MOVWU   (START), R11
	ADD     $4, START, PAST
	MOVD    $0x65757274, R12 // true
	CMP     R12, R11
	BEQ     matched
	MOVD    $0x6c6c756e, R12 // null
	CMP     R12, R11
	BEQ     matched
	MOVD    $0x736c6166, R12 // fals
	CMP     R12, R11
	BNE     stop
	MOVBU.P 1(PAST), R11
	CMP     $'e', R11
	BEQ     matched
	B       stop

number:
	CMP   $'-', R13
	CINC  EQ, START, R14 // where the digits start
	MOVD  R14, PAST
	DIGITS(whole)
	ADD   $1, R14, R11
	CMP   R11, PAST
	BLO   stop           // no digit
	BEQ   point
	MOVBU (R14), R11
	CMP   $'0', R11
	BEQ   stop           // a leading zero

point:
	MOVBU (PAST), R11
	CMP   $'.', R11
	BNE   exponent
	ADD   $1, PAST
	MOVD  PAST, R14
	DIGITS(fraction)
	CMP   R14, PAST
	BEQ   stop

exponent:
	MOVBU (PAST), R11
	ORR   $0x20, R11 // in lower case
	CMP   $'e', R11
	BNE   matched
	B     stop
