//go:build !amd64 || purego

package simd

func appendVectorSets(sets []instructionSet) []instructionSet { return sets }
