package txn

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

const (
	gramBits = 14
	// longNeedle is the length from which skipping beats testing every word.
	longNeedle = 12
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
		if len(n.text) >= longNeedle {
			from, until = n.skipByGrams(text, from)
		} else {
			from, until = n.skipByWords(text, from)
		}
		for ; from <= min(until, last); from++ {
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

// skipByGrams returns the next range of offsets at which the needle may start.
// It reads four bytes in each stride, since any occurrence covers one such gram.
func (n *needle) skipByGrams(text []byte, from int) (first, last int) {
	stride, grams := len(n.text)-3, &n.grams
	at := from + stride - 1
	for at+4 <= len(text) && !grams[hashGram(text[at:at+4:at+4])] {
		at += stride
	}
	return at - stride + 1, at
}

// skipByWords is skipByGrams for a short needle. It tests its first, middle and
// last bytes at eight offsets at once.
func (n *needle) skipByWords(text []byte, from int) (first, last int) {
	middle, end := len(n.text)/2, len(n.text)-1
	a, b, c := uint64(n.text[0])*eachByte, uint64(n.text[middle])*eachByte, uint64(n.text[end])*eachByte
	cs := text[end:]
	as, bs := text[:len(cs)], text[middle:][:len(cs)]
	for ; from >= 0 && from < len(cs)-8; from += 8 {
		differ := (word(as, from) ^ a | (word(bs, from) ^ b) | (word(cs, from) ^ c)) &^ (caseBit * eachByte)
		if zeros := (differ - eachByte) &^ differ & (0x80 * eachByte); zeros != 0 {
			at := from + bits.TrailingZeros64(zeros)/8
			return at, at
		}
	}
	return from, len(text)
}

func word(text []byte, at int) uint64 { return binary.LittleEndian.Uint64(text[at : at+8 : at+8]) }
