package testbed

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spillway-console/spillway/internal/haproxy"
)

// HAProxyOptions varies the HAProxy that a test gets.
type HAProxyOptions struct {
	// Backends gives each backend's servers as HOST:PORT. The default is "app"
	// and "api", each with one server that answers 200.
	Backends map[string][]string
	// ServerOptions go on each server line, such as "maxconn 2".
	ServerOptions string
	// Bare leaves out the rules that give spillway its levers.
	Bare bool
	// Level is the socket's level; "admin" by default.
	Level string
}

// HAProxy is a real HAProxy. It sends a request to the backend that its Host
// header names, or else to "app", and serves its exporter at /metrics.
type HAProxy struct {
	t testing.TB
	// Dir holds its config and map files.
	Dir, Socket, URL string
	Process          *Process
}

// StartHAProxy starts an HAProxy with the rules that `spillway doctor` prints.
func StartHAProxy(t testing.TB, options HAProxyOptions) *HAProxy {
	t.Helper()
	Need(t, "haproxy")
	if options.Backends == nil {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Was-Degraded", r.Header.Get("X-Degraded"))
		}))
		t.Cleanup(server.Close)
		address := []string{server.Listener.Addr().String()}
		options.Backends = map[string][]string{"app": address, "api": address}
	}
	dir, address := ShortDir(t), FreeAddress(t)
	h := &HAProxy{t: t, Dir: dir, Socket: filepath.Join(dir, "admin.sock"), URL: "http://" + address}
	for _, name := range haproxy.Maps {
		h.WriteFile(name, "")
	}
	h.WriteFile("haproxy.cfg", h.config(address, options))
	h.Start()
	return h
}

func (h *HAProxy) config(address string, options HAProxyOptions) string {
	var rules haproxy.Rules
	if !options.Bare {
		rules = haproxy.RulesFor(h.Dir, haproxy.Maps, true)
	}
	if options.Level == "" {
		options.Level = "admin"
	}
	lines := []string{
		"global", "nbthread 1", "maxconn 2000", "stats socket " + h.Socket + " mode 600 level " + options.Level + " expose-fd listeners",
		"defaults", "mode http", "timeout connect 5s", "timeout client 60s", "timeout server 60s", "timeout check 10s",
		"frontend fe", "bind " + address, "http-request use-service prometheus-exporter if { path /metrics }",
	}
	lines = append(lines, rules.Frontend...)
	lines = append(lines, "use_backend %[req.hdr(host)]")
	if _, ok := options.Backends["app"]; ok {
		lines = append(lines, "default_backend app")
	}
	lines = append(lines, rules.Sections...)
	for name, servers := range options.Backends {
		lines = append(append(lines, "backend "+name, "option httpchk GET /healthz"), rules.Backend...)
		for i, server := range servers {
			lines = append(lines, fmt.Sprintf("server s%d %s check inter 1s fastinter 200ms %s", i+1, server, options.ServerOptions))
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// WriteFile replaces one of the files in Dir.
func (h *HAProxy) WriteFile(name, text string) {
	h.t.Helper()
	if err := os.WriteFile(filepath.Join(h.Dir, name), []byte(text), 0o600); err != nil {
		h.t.Fatal(err)
	}
}

// Start starts a new process, and returns once it answers on the socket.
func (h *HAProxy) Start(args ...string) {
	h.t.Helper()
	args = append([]string{"-db", "-f", filepath.Join(h.Dir, "haproxy.cfg")}, args...)
	h.Process = Start(h.t, exec.Command(Need(h.t, "haproxy"), args...))
	Eventually(h.t, func() error {
		reply, err := h.ask("show info")
		if err == nil && !strings.Contains(reply, fmt.Sprintf("\nPid: %d\n", h.Process.Cmd.Process.Pid)) {
			err = fmt.Errorf("another process answers:\n%s", reply)
		}
		return err
	})
}

// Reload replaces the process as `systemctl reload` does, which erases every runtime change.
func (h *HAProxy) Reload() {
	h.t.Helper()
	old := h.Process
	h.Start("-x", h.Socket, "-sf", strconv.Itoa(old.Cmd.Process.Pid))
	<-old.Exited()
}

// Ask sends a command to the socket, as a person with socat would.
func (h *HAProxy) Ask(command string) string {
	h.t.Helper()
	reply, err := h.ask(command)
	if err != nil {
		h.t.Fatal(err)
	}
	return reply
}

func (h *HAProxy) ask(command string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	session, err := haproxy.Open(ctx, h.Socket)
	if err != nil {
		return "", err
	}
	defer session.Close()
	return session.Ask(command)
}

// Map returns the entries of a map file, by its base name, as HAProxy holds them now.
func (h *HAProxy) Map(name string) string {
	h.t.Helper()
	return h.Ask("show map " + filepath.Join(h.Dir, name))
}

// A Visit is one request. Its zero value is a browser on 127.0.0.1 asking "app" for /.
type Visit struct {
	// From is the loopback address that it comes from.
	From, Backend, Path, UserAgent string
	Header                         http.Header
}

// Send sends a request on a connection of its own, and returns the reply's status and headers.
func (h *HAProxy) Send(visit Visit) (int, http.Header) {
	h.t.Helper()
	dialer := net.Dialer{Timeout: time.Minute, LocalAddr: &net.TCPAddr{IP: net.ParseIP(visit.From)}}
	client := http.Client{Transport: &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}}
	request, err := http.NewRequest(http.MethodGet, h.URL+visit.Path, nil)
	if err != nil {
		h.t.Fatal(err)
	}
	if visit.Header != nil {
		request.Header = visit.Header.Clone()
	}
	request.Host = visit.Backend
	request.Header.Set("User-Agent", cmp.Or(visit.UserAgent, "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"))
	response, err := client.Do(request)
	if err != nil {
		h.t.Errorf("request through HAProxy: %v", err)
		return 0, nil
	}
	defer response.Body.Close()
	return response.StatusCode, response.Header
}

// Count sends a request n times, and counts the replies by status.
func (h *HAProxy) Count(n int, visit Visit) map[int]int {
	h.t.Helper()
	counts := map[int]int{}
	for range n {
		status, _ := h.Send(visit)
		counts[status]++
	}
	return counts
}
