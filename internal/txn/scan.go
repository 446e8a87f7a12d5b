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
// be wanted. Each block is looked at with the quarry's margin on both sides.
func scan(ctx context.Context, source io.ReaderAt, from, to int64, buffer []byte, q quarry, d *dialect, visit func(offset int64) error) error {
	margin := int64(q.margin())
	step := int64(len(buffer)) - 2*margin
	var offsets []int
	blocks := newViewer(source, buffer)
	defer blocks.close()
	for ; from < to && ctx.Err() == nil; from += step {
		base := max(0, from-margin)
		readErr := blocks.show(base, int(from+step+margin-base), func(block []byte) {
			offsets = appendFragments(q.appendOffsets(offsets[:0], block, d), block)
		})
		end := min(to, from+step)
		if readErr != nil {
			end = to
		}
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
	if cri {
		offsets = appendCRIFragments(offsets, block)
	}
	if docker {
		offsets = appendDockerFragments(offsets, block)
	}
	return offsets
}

func hasFragments(block []byte) bool {
	return len(appendDockerFragments(appendCRIFragments(nil, block), block)) > 0
}

func appendCRIFragments(offsets []int, block []byte) []int {
	for at := 0; ; at++ {
		next := bytes.Index(block[at:], []byte("P "))
		if next < 0 {
			return offsets
		}
		at += next
		if bytes.HasSuffix(block[:at], []byte(" stdout ")) || bytes.HasSuffix(block[:at], []byte(" stderr ")) {
			offsets = append(offsets, at)
		}
	}
}

func appendDockerFragments(offsets []int, block []byte) []int {
	for at := 0; ; at += len(dockerStream) {
		if at = dockerLogEnd.index(block, at); at < 0 {
			return offsets
		}
		if !bytes.HasSuffix(block[:at], []byte(`\n`)) {
			offsets = append(offsets, at)
		}
	}
}
