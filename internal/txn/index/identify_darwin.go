package index

import (
	"fmt"
	"io/fs"
	"syscall"
)

func identify(_ string, info fs.FileInfo) (name string, now state) {
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprintf("%x-%x", stat.Dev, stat.Ino), state{info.Size(), info.ModTime().UnixNano(), stat.Ctimespec.Nano()}
}
