#include "textflag.h"

// PROBE clears the bytes of Y0 and Y1 for the offsets at which a probe differs, case aside.
#define PROBE(at, want) \
	VPOR     (at)(AX*1), Y15, Y2;   \
	VPOR     32(at)(AX*1), Y15, Y3; \
	VPCMPEQB Y2, want, Y2;          \
	VPCMPEQB Y3, want, Y3;          \
	VPAND    Y2, Y0, Y0;            \
	VPAND    Y3, Y1, Y1

// LOAD points at into the text by a probe's offset, and fills want with the needle's byte there.
#define LOAD(probe, at, want) \
	MOVQ         probe(DX), at;    \
	VPBROADCASTB (DI)(at*1), want; \
	VPOR         want, Y15, want;  \
	ADDQ         SI, at

// func skipByVectors(text *byte, starts int, needle *byte, probes *[4]int) int
TEXT ·skipByVectors(SB), NOSPLIT, $0-40
	MOVQ         text+0(FP), SI
	MOVQ         starts+8(FP), CX
	MOVQ         needle+16(FP), DI
	MOVQ         probes+24(FP), DX
	MOVQ         $0x20, AX
	VMOVQ        AX, X15
	VPBROADCASTB X15, Y15
	LOAD(0, R8, Y8)
	LOAD(8, R9, Y9)
	LOAD(16, R10, Y10)
	LOAD(24, R11, Y11)
	XORQ         AX, AX
	SUBQ         $64, CX

next:
	CMPQ       AX, CX
	JGT        done
	PREFETCHT0 2048(SI)(AX*1)
	VPCMPEQB   Y0, Y0, Y0
	VPCMPEQB   Y1, Y1, Y1
	PROBE(R8, Y8)
	PROBE(R9, Y9)
	PROBE(R10, Y10)
	PROBE(R11, Y11)
	VPOR       Y0, Y1, Y2
	VPTEST     Y2, Y2
	JNZ        found
	ADDQ       $64, AX
	JMP        next

found:
	VPMOVMSKB Y0, BX
	VPMOVMSKB Y1, DX
	SHLQ      $32, DX
	ORQ       DX, BX
	BSFQ      BX, BX
	ADDQ      BX, AX

done:
	VZEROUPPER
	MOVQ AX, ret+32(FP)
	RET
