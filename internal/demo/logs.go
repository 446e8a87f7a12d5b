package demo

import (
	"context"
	"log/slog"
	"os"
	"sync"

	"github.com/spillway-console/spillway/gate"
)

// logLimit is the size at which a service's log is rotated. One older file is kept.
const logLimit = 4 << 20

// A logFile is one service's log.
type logFile struct {
	path string

	mu   sync.Mutex
	file *os.File
	size int
}

func createLog(path string) (*logFile, error) {
	file, err := os.Create(path)
	return &logFile{path: path, file: file}, err
}

func (l *logFile) Write(line []byte) (n int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.size+len(line) > logLimit {
		if err := l.file.Close(); err != nil {
			return 0, err
		}
		_ = os.Rename(l.path, l.path+".1") // where a reader prevents it, the file starts anew all the same
		if l.file, err = os.Create(l.path); err != nil {
			return 0, err
		}
		l.size = 0
	}
	l.size += len(line)
	return l.file.Write(line)
}

func (l *logFile) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.file.Close()
}

const idKey = "request_id"

// note logs a line of the story of the request that ctx serves.
func (in *instance) note(ctx context.Context, level slog.Level, message string, args ...any) {
	in.log.Log(ctx, level, message, append(args, idKey, gate.TransactionID(ctx))...)
}
