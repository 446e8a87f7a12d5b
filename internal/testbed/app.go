package testbed

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const appCommand = "serve-app"

// serveApp is a server that is slow to start and drops its requests when it is
// stopped. If the marker file exists when it starts, it answers 500 to
// all but its health check.
func serveApp(address, marker string) int {
	_, err := os.Stat(marker)
	broken := err == nil
	time.Sleep(time.Second)
	err = http.ListenAndServe(address, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Server", filepath.Base(marker))
		switch {
		case r.URL.Path == "/healthz":
		case broken:
			w.WriteHeader(http.StatusInternalServerError)
		case r.URL.Path == "/slow":
			time.Sleep(2 * time.Second)
		}
	}))
	fmt.Fprintln(os.Stderr, err)
	return 1
}

// An App is the servers s1, s2 and s3 under a real supervisord. /slow takes 2 s.
type App struct {
	t         testing.TB
	dir       string
	Addresses []string
	// Control is supervisorctl, with the arguments that reach this supervisord.
	Control []string
}

// StartApp returns once each server answers.
func StartApp(t testing.TB) *App {
	t.Helper()
	supervisord, dir := Need(t, "supervisord"), ShortDir(t)
	path := filepath.Join(dir, "supervisord.conf")
	app := &App{t: t, dir: dir, Control: []string{Need(t, "supervisorctl"), "-c", path}}
	self, _ := os.Executable()
	config := []byte(strings.ReplaceAll(`
[supervisord]
nodaemon=true
logfile=DIR/log
pidfile=DIR/pid
childlogdir=DIR
[unix_http_server]
file=DIR/sock
[supervisorctl]
serverurl=unix://DIR/sock
[rpcinterface:supervisor]
supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface
`, "DIR", dir))
	for _, name := range []string{"s1", "s2", "s3"} {
		address := FreeAddress(t)
		app.Addresses = append(app.Addresses, address)
		config = fmt.Appendf(config, "[program:%s]\ncommand=%s %s %s %s\nstartsecs=0\n", name, self, appCommand, address, filepath.Join(dir, name))
	}
	if err := os.WriteFile(path, config, 0o600); err != nil {
		t.Fatal(err)
	}
	process := Start(t, exec.Command(supervisord, "-c", path))
	t.Cleanup(func() { // killed, it would leave the servers running
		_ = process.Cmd.Process.Signal(os.Interrupt)
		<-process.Exited()
	})
	app.Await()
	return app
}

// Await returns once each server answers.
func (a *App) Await() {
	a.t.Helper()
	for _, address := range a.Addresses {
		Eventually(a.t, func() error {
			response, err := http.Get("http://" + address + "/healthz")
			if err == nil {
				err = response.Body.Close()
			}
			return err
		})
	}
}

// Break makes a server answer 500 from its next start.
func (a *App) Break(server string) {
	a.t.Helper()
	if err := os.WriteFile(filepath.Join(a.dir, server), nil, 0o600); err != nil {
		a.t.Fatal(err)
	}
}

// Restarts counts how often supervisord has started s1, s2 and s3 again.
func (a *App) Restarts() (counts [3]int) {
	log, _ := os.ReadFile(filepath.Join(a.dir, "log"))
	for i := range counts {
		counts[i] = strings.Count(string(log), fmt.Sprintf("spawned: 's%d'", i+1)) - 1
	}
	return counts
}
