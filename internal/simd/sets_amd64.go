//go:build !purego

package simd

import (
	"github.com/parquet-go/bitpack"
	"golang.org/x/sys/cpu"
)

func appendVectorSets(sets []instructionSet) []instructionSet {
	x86, k := &cpu.X86, portable
	if !x86.HasAVX2 || !x86.HasBMI1 || !x86.HasBMI2 || !x86.HasPOPCNT || !x86.HasFMA {
		return sets
	}
	addAVX2(&k)
	// The library has kernels for AVX2. Elsewhere it takes most widths a value at a time.
	k.unpackWide = func(dst []uint32, src []byte, width int) { bitpack.Unpack(As[int32](Of(dst)), src, uint(width)) }
	// Masked sums take one pass for every four groups, so they win for two passes of AVX2 and four of AVX-512.
	k.maskedGroups = 8
	sets = append(sets, instructionSet{"AVX2", k})
	// Processors with VBMI2 are also those that do not slow down for 512-bit instructions.
	if !x86.HasAVX512BW || !x86.HasAVX512DQ || !x86.HasAVX512VL || !x86.HasAVX512VBMI || !x86.HasAVX512VBMI2 {
		return sets
	}
	addAVX512(&k)
	k.maskedGroups = 16
	return append(sets, instructionSet{"AVX512", k})
}
