//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// MARK32 sets a bit of marks for each of 32 bytes of text that is in Y0, Y1 or Y2, and ORs the bytes into Y3.
#define MARK32(text, marks) \
	VMOVDQU   text, Y4   \
	VPOR      Y4, Y3, Y3 \
	VPCMPEQB  Y4, Y0, Y5 \
	VPCMPEQB  Y4, Y1, Y6 \
	VPCMPEQB  Y4, Y2, Y4 \
	VPOR      Y5, Y6, Y5 \
	VPOR      Y5, Y4, Y4 \
	VPMOVMSKB Y4, marks

// func markAVX2(text []byte, a, b, c byte, words []uint64) (isASCII bool)
// It follows markPlain.
TEXT ·markAVX2(SB), NOSPLIT, $0-57
	MOVQ         text_base+0(FP), SI
	MOVQ         text_len+8(FP), CX
	MOVQ         words_base+32(FP), DI
	VPBROADCASTB a+24(FP), Y0
	VPBROADCASTB b+25(FP), Y1
	VPBROADCASTB c+26(FP), Y2
	VPXOR        Y3, Y3, Y3

block:
	MARK32((SI), AX)
	MARK32(32(SI), BX)
	SHLQ $32, BX
	ORQ  BX, AX
	MOVQ AX, (DI)
	ADDQ $8, DI
	ADDQ $const_block, SI
	SUBQ $const_block, CX
	JG   block

	VPMOVMSKB Y3, AX
	TESTL     AX, AX
	SETEQ     isASCII+56(FP)
	VZEROUPPER
	RET

// The bytes that skipAVX2 looks for, each four times over.
DATA sought<>+0(SB)/4, $0x22222222  // a quote
DATA sought<>+4(SB)/4, $0x5c5c5c5c  // a backslash
DATA sought<>+8(SB)/4, $0x1f1f1f1f  // the last control character
DATA sought<>+12(SB)/4, $0x30303030 // the first digit
DATA sought<>+16(SB)/4, $0x39393939 // the last
GLOBL sought<>(SB), RODATA|NOPTR, $20

#define TEXT_AT SI  // the record's first byte
#define TABLE   DI
#define FOUND   R8  // where the next wanted value is noted
#define COUNT   R9
#define AT      R10 // just past the last member that matched
#define LAST    R11 // its number
#define NEXT    R12 // the number of the one that is being tried
#define ENTRY   R13 // its place in the table
#define START   BX  // of its value
#define PAST    CX  // how far that has been read
#define LIMIT   R14 // the end of a block of the text, which is a multiple of 64
#define STOPS   R15 // a bit for each byte in that block that stops a string

// STOPS32 sets a bit of stops for each quote, backslash and control character in 32 bytes of text.
#define STOPS32(text, stops) \
	VMOVDQU   text, Y5   \
	VPCMPEQB  Y5, Y0, Y6 \
	VPCMPEQB  Y5, Y1, Y7 \
	VPMINUB   Y5, Y2, Y8 \
	VPCMPEQB  Y5, Y8, Y8 \
	VPOR      Y6, Y7, Y6 \
	VPOR      Y6, Y8, Y6 \
	VPMOVMSKB Y6, stops

// DIGITS moves PAST over the digits there. It takes a name for its label.
#define DIGITS(again) \
again:                                \
	VMOVDQU   (TEXT_AT)(PAST*1), Y5 \
	VPCMPGTB  Y5, Y3, Y6            \
	VPCMPGTB  Y4, Y5, Y5            \
	VPOR      Y6, Y5, Y5            \
	VPMOVMSKB Y5, AX                \
	TZCNTL    AX, AX                \
	LEAQ      (PAST)(AX*1), PAST    \
	JCS       again

// func skipAVX2(m *Members, at int, last Member) (end int, newest Member, count int)
// It follows skipPlain. Where TZCNT finds no bit, it gives the word's width and sets the carry.
//
// Strings' ends are found a block at a time. Where a block starts does not depend on
// where the last value ended, so the processor need not wait for the one to load the other.
TEXT ·skipAVX2(SB), NOSPLIT, $0-48
	MOVQ         m+0(FP), AX
	MOVQ         Members_text(AX), TEXT_AT
	MOVQ         Members_table(AX), TABLE
	LEAQ         Members_found(AX), FOUND
	XORL         COUNT, COUNT
	MOVQ         at+8(FP), AT
	MOVL         last+16(FP), LAST
	IMUL3Q       $expected__size, LAST, ENTRY
	ADDQ         TABLE, ENTRY
	VPBROADCASTD sought<>+0(SB), Y0
	VPBROADCASTD sought<>+4(SB), Y1
	VPBROADCASTD sought<>+8(SB), Y2
	VPBROADCASTD sought<>+12(SB), Y3
	VPBROADCASTD sought<>+16(SB), Y4
	MOVQ         AT, LIMIT
	ANDQ         $-const_block, LIMIT // so that the first string loads a block

member:
	MOVL    expected_next(ENTRY), NEXT
	IMUL3Q  $expected__size, NEXT, ENTRY
	ADDQ    TABLE, ENTRY
	VMOVDQU (TEXT_AT)(AT*1), Y5
	VPAND   expected_mask(ENTRY), Y5, Y5
	VPXOR   expected_lead(ENTRY), Y5, Y5
	VPTEST  Y5, Y5
	JNE     stop
	MOVL    expected_length(ENTRY), START
	ADDQ    AT, START
	CMPB    (TEXT_AT)(START*1), $'"'
	JNE     word
	LEAQ    1(START), PAST

string:
	CMPQ   PAST, LIMIT
	JGE    block
	SHRXQ  PAST, STOPS, AX // by its place in the block
	TZCNTQ AX, AX
	JCS    unended
	ADDQ   AX, PAST
	CMPB   (TEXT_AT)(PAST*1), $'"'
	JNE    stop
	INCQ   PAST

matched:
	MOVQ PAST, AT
	MOVL NEXT, LAST
	CMPB expected_isWanted(ENTRY), $0
	JEQ  member
	MOVL NEXT, Found_Member(FOUND)
	MOVL START, Found_Start(FOUND)
	MOVL PAST, Found_End(FOUND)
	ADDQ $Found__size, FOUND
	INCQ COUNT
	CMPQ COUNT, $const_mostFound
	JLT  member

stop:
	MOVQ AT, end+24(FP)
	MOVL LAST, newest+32(FP)
	MOVQ COUNT, count+40(FP)
	VZEROUPPER
	RET

unended:
	MOVQ LIMIT, PAST

block:
	STOPS32((TEXT_AT)(LIMIT*1), STOPS)
	STOPS32(32(TEXT_AT)(LIMIT*1), AX)
	SHLQ $32, AX
	ORQ  AX, STOPS
	ADDQ $const_block, LIMIT
	JMP  string

word:
	MOVL (TEXT_AT)(START*1), AX
	CMPB AL, $'9'
	JLS  number
	LEAQ 4(START), PAST
	CMPL AX, $0x65757274       // true
	JEQ  matched
	CMPL AX, $0x6c6c756e       // null
	JEQ  matched
	CMPL AX, $0x736c6166       // fals
	JNE  stop
	CMPB (TEXT_AT)(PAST*1), $'e'
	JNE  stop
	INCQ PAST
	JMP  matched

number:
	MOVQ START, DX // where the digits start
	CMPB AL, $'-'
	JNE  unsigned
	INCQ DX

unsigned:
	MOVQ DX, PAST
	DIGITS(whole)
	LEAQ 1(DX), AX
	CMPQ PAST, AX
	JLT  stop     // no digit
	JEQ  point
	CMPB (TEXT_AT)(DX*1), $'0'
	JEQ  stop     // a leading zero

point:
	CMPB (TEXT_AT)(PAST*1), $'.'
	JNE  exponent
	INCQ PAST
	MOVQ PAST, DX
	DIGITS(fraction)
	CMPQ PAST, DX
	JEQ  stop

exponent:
	MOVBLZX (TEXT_AT)(PAST*1), AX
	ORL     $0x20, AX // in lower case
	CMPL    AX, $'e'
	JNE     matched
	JMP     stop
