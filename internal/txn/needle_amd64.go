package txn

import "golang.org/x/sys/cpu"

// skip returns the next range of offsets at which the needle may start.
func (n *needle) skip(text []byte, from int) (first, last int) {
	starts, end := len(text)-len(n.text)+1-from, len(n.text)-1
	if !cpu.X86.HasAVX2 || starts < 64 {
		return n.skipPortably(text, from)
	}
	first = from + skipByVectors(&text[from], starts, &n.text[0], &[4]int{0, end / 3, end - end/3, end})
	return first, first
}

// skipByVectors returns the first of so many starts at which the text has the
// needle's bytes at the probes, case aside, or else the first of fewer than 64 that it left.
//
//go:noescape
func skipByVectors(text *byte, starts int, needle *byte, probes *[4]int) int
