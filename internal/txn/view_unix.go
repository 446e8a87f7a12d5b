//go:build unix

package txn

import (
	"os"

	"golang.org/x/sys/unix"
)

// mapFile returns nil if the file cannot be mapped.
func mapFile(file *os.File, offset int64, size int) []byte {
	mapped, _ := unix.Mmap(int(file.Fd()), offset, size, unix.PROT_READ, unix.MAP_SHARED)
	return mapped
}

func unmapFile(mapped []byte) { _ = unix.Munmap(mapped) }
