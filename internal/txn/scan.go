package txn

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
)

// blockSize is small enough to be searched while still in the processor's cache.
const blockSize = 256 << 10

// scan calls visit, in order, with each offset in [from, to) whose record may
// hold the ID. Each block is read into buffer with the ID's margin on both sides.
func scan(ctx context.Context, source io.ReaderAt, from, to int64, buffer []byte, id *transactionID, visit func(offset int64) error) error {
	margin := int64(id.margin())
	step := int64(len(buffer)) - 2*margin
	var offsets []int
	for ; from < to && ctx.Err() == nil; from += step {
		base := max(0, from-margin)
		n, readErr := source.ReadAt(buffer[:from+step+margin-base], base)
		end := min(to, from+step)
		if readErr != nil {
			end = to
		}
		offsets = appendFragments(slices.AppendSeq(offsets[:0], id.offsetsIn(buffer[:n])), buffer[:n])
		slices.Sort(offsets)
		for _, at := range offsets {
			if offset := base + int64(at); offset >= from && offset < end && ctx.Err() == nil {
				if err := visit(offset); err != nil {
					return err
				}
			}
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return readErr
		}
	}
	return ctx.Err()
}

var dockerLogEnd = newNeedle(dockerStream+"std", false)

// appendFragments adds an offset within each line that a container runtime
// split, since the split may fall inside the ID. The first and last lines of
// the block tell whether a runtime wrote it.
func appendFragments(offsets []int, block []byte) []int {
	const sample = 512
	var cri, docker bool
	for _, start := range []int{0, bytes.IndexByte(block, '\n') + 1, bytes.LastIndexByte(block[:max(0, len(block)-sample)], '\n') + 1} {
		line := block[start:min(start+sample, len(block))]
		cri = cri || bytes.Contains(line, []byte(" stdout ")) || bytes.Contains(line, []byte(" stderr "))
		docker = docker || bytes.Contains(line, []byte(dockerStart)) || bytes.Contains(line, []byte(dockerStream))
	}
	for at := 0; cri; at++ {
		next := bytes.Index(block[at:], []byte("P "))
		if next < 0 {
			break
		}
		at += next
		if bytes.HasSuffix(block[:at], []byte(" stdout ")) || bytes.HasSuffix(block[:at], []byte(" stderr ")) {
			offsets = append(offsets, at)
		}
	}
	for at := 0; docker; at += len(dockerStream) {
		if at = dockerLogEnd.index(block, at); at < 0 {
			break
		}
		if !bytes.HasSuffix(block[:at], []byte(`\n`)) {
			offsets = append(offsets, at)
		}
	}
	return offsets
}
