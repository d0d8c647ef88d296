package simd

import "unsafe"

// caseBit tells the two cases of an ASCII letter apart.
const caseBit = 0x20

// Screen sets the flag of each text that may contain needle, which is not empty. It
// clears most of the others at a few cycles each, if the processor allows, and otherwise
// none. With ignoreCase, ASCII letters match in either case.
func Screen(flags []bool, texts []string, needle string, ignoreCase bool) {
	if flags = flags[:len(texts)]; len(texts) == 0 {
		return
	}
	middle, last, fold := len(needle)/2, len(needle)-1, byte(caseBit*bit(ignoreCase))
	probes := uint64(needle[0]|fold) | uint64(needle[middle]|fold)<<8 | uint64(needle[last]|fold)<<16
	active.screen(&flags[0], &texts[0], len(texts), probes, middle, last, uint64(fold))
}

func screenGo(flags *bool, _ *string, n int, _ uint64, _, _ int, _ uint64) {
	all := unsafe.Slice(flags, n)
	for i := range all {
		all[i] = true
	}
}
