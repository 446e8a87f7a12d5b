package demo

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"

	"github.com/spillway-console/spillway/internal/wire"
)

// filesName is the folder, beside the config, of a headless demo's other files.
const filesName = "spillway-demo"

// Headless runs the fleet until ctx ends. Once it is ready, it writes its config
// in dir and calls ready with the path. It then leaves dir as it found it.
func Headless(ctx context.Context, scenario Scenario, dir string, ready func(config string)) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	release, err := claim(dir)
	if err != nil {
		return wire.Usagef("%w; give another --dir", err)
	}
	defer release()
	d, err := Start(ctx, scenario, filepath.Join(dir, filesName, "fleet"))
	if err != nil {
		return err
	}
	defer d.Close()
	config := filepath.Join(dir, ConfigName)
	if err := maybe.WriteFile(config, d.consoleConfig(), 0o600); err != nil {
		return err
	}
	ready(config)
	<-ctx.Done()
	return nil
}

// claim takes dir for one demo, and clears away what a killed one has left there.
func claim(dir string) (release func(), err error) {
	config, files := filepath.Join(dir, ConfigName), filepath.Join(dir, filesName)
	lock := flock.New(filepath.Join(files, "demo.lock"))
	if text, _ := os.ReadFile(config); exists(config) && !bytes.HasPrefix(text, []byte(configHeader)) {
		return nil, fmt.Errorf("%s is not a demo's, and would be replaced", config)
	}
	if exists(files) && !exists(lock.Path()) {
		return nil, fmt.Errorf("%s is not a demo's, and would be removed", files)
	}
	var made []string // innermost first
	for path := dir; !exists(path) && path != filepath.Dir(path); path = filepath.Dir(path) {
		made = append(made, path)
	}
	if err := os.MkdirAll(files, 0o700); err != nil {
		return nil, err
	}
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("another demo is running in %s", dir)
	}
	_, _ = os.Remove(config), os.RemoveAll(filepath.Join(files, "fleet")) // what cannot go fails the start
	return func() {
		_, _, _ = os.Remove(config), lock.Close(), os.RemoveAll(files)
		for _, path := range made {
			_ = os.Remove(path) // it stays if the user has put something in it
		}
	}, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
