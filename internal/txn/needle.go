package txn

import (
	"bytes"
	"encoding/binary"
)

const (
	gramBits = 14
	// longNeedle is the length from which skipping beats testing every word.
	longNeedle = 8
	eachByte   = 0x0101010101010101
	caseBit    = 0x20
)

// A needle finds fixed text. bytes.Index cannot ignore case, and is slow where
// the first byte is common, as a hex digit is in logs.
type needle struct {
	text       []byte
	ignoreCase bool
	// grams has a mark at the hash of every four bytes in a row of text.
	grams [1 << gramBits]bool
}

func newNeedle(text string, ignoreCase bool) *needle {
	n := &needle{text: []byte(text), ignoreCase: ignoreCase}
	for i := 0; i+4 <= len(text); i++ {
		n.grams[hashGram(n.text[i:])] = true
	}
	return n
}

func hashGram(b []byte) uint32 {
	return (binary.LittleEndian.Uint32(b) | caseBit*0x01010101) * 0x9e3779b1 >> (32 - gramBits)
}

// index returns the first offset of the needle in text at or after from, or -1.
func (n *needle) index(text []byte, from int) int {
	for last := len(text) - len(n.text); from <= last; {
		var until int
		for from, until = n.skip(text, from); from <= min(until, last); from++ {
			if text[from]|caseBit != n.text[0]|caseBit {
				continue
			}
			if here := text[from : from+len(n.text)]; bytes.Equal(here, n.text) || n.ignoreCase && bytes.EqualFold(here, n.text) {
				return from
			}
		}
	}
	return -1
}

// skip returns the next range of offsets at which the needle may start.
func (n *needle) skip(text []byte, from int) (first, last int) {
	if len(n.text) >= longNeedle {
		return n.skipByGrams(text, from)
	}
	return n.skipByWords(text, from)
}

// skipByGrams serves a long needle.
// It reads four bytes in each stride, since any occurrence covers one such gram.
func (n *needle) skipByGrams(text []byte, from int) (first, last int) {
	stride := len(n.text) - 3
	at := from + stride - 1
	for at+4 <= len(text) && !n.grams[hashGram(text[at:at+4:at+4])] {
		at += stride
	}
	return at - stride + 1, at
}

// skipByWords is skipByGrams for a short needle. It tests its first, middle and
// last bytes at 32 offsets at once.
func (n *needle) skipByWords(text []byte, from int) (first, last int) {
	middle, end := len(n.text)/2, len(n.text)-1
	a, b, c := uint64(n.text[0])*eachByte, uint64(n.text[middle])*eachByte, uint64(n.text[end])*eachByte
	for ; from+end+32 <= len(text); from += 32 {
		x, y, z := (*[32]byte)(text[from:]), (*[32]byte)(text[from+middle:]), (*[32]byte)(text[from+end:])
		equal := zeros(word(x[:])^a, word(y[:])^b, word(z[:])^c) |
			zeros(word(x[8:])^a, word(y[8:])^b, word(z[8:])^c) |
			zeros(word(x[16:])^a, word(y[16:])^b, word(z[16:])^c) |
			zeros(word(x[24:])^a, word(y[24:])^b, word(z[24:])^c)
		if equal&(0x80*eachByte) != 0 {
			return from, from + 31
		}
	}
	return from, len(text)
}

func word(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }

// zeros sets the top bit of a byte if at some place x, y and z are all zero, case and top bit aside.
func zeros(x, y, z uint64) uint64 { return (x|y|z)&((0x7f&^caseBit)*eachByte) - eachByte }
