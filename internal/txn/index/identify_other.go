//go:build !linux && !darwin

package index

import (
	"fmt"
	"io/fs"

	"github.com/cespare/xxhash/v2"
)

// identify has no inode or change time to go by here.
func identify(path string, info fs.FileInfo) (name string, now state) {
	modified := info.ModTime().UnixNano()
	return fmt.Sprintf("%x", xxhash.Sum64String(path)), state{info.Size(), modified, modified}
}
