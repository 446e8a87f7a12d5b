package txn

import "os"

// mapFile maps nothing here, where a mapping would keep a log from being truncated.
func mapFile(*os.File, int64, int) []byte { return nil }

func unmapFile([]byte) {}
