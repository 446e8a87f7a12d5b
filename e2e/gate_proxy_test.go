package e2e

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/spillway-console/spillway/internal/testbed"
)

// A gateProxy is the built binary in front of a handler.
type gateProxy struct {
	*testbed.Process
	t          *testing.T
	url, admin string
}

func startGateProxy(t *testing.T, handler http.HandlerFunc) gateProxy {
	upstream := httptest.NewUnstartedServer(handler)
	upstream.Config.Protocols = new(http.Protocols)
	upstream.Config.Protocols.SetHTTP1(true)
	upstream.Config.Protocols.SetUnencryptedHTTP2(true)
	upstream.Start()
	t.Cleanup(upstream.Close)
	tokenFile := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(tokenFile, []byte("\uFEFFsesame\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	listen, admin := testbed.FreeAddress(t), testbed.FreeAddress(t)
	g := gateProxy{t: t, url: "http://" + listen, admin: "http://" + admin}
	g.Process = testbed.Start(t, exec.Command(testbed.Binary(t), "gate", "--listen", listen, "--upstream", upstream.URL,
		"--admin", admin, "--token-file", tokenFile, "--service", "shop"))
	g.waitForMetric(`in_flight{service="shop"} 0`)
	return g
}

func (g gateProxy) fetch(method, url, body string) (int, string, error) {
	r, err := http.NewRequestWithContext(g.t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	r.Header.Set("Authorization", "Bearer sesame")
	resp, err := http.DefaultClient.Do(r)
	if err != nil {
		return 0, "", err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(text), err
}

func (g gateProxy) waitForMetric(line string) {
	g.t.Helper()
	testbed.Eventually(g.t, func() error {
		if _, text, err := g.fetch("GET", g.admin+"/metrics", ""); !strings.Contains(text, "spillway_gate_"+line+"\n") {
			return errors.Join(fmt.Errorf("no metric %s", line), err)
		}
		return nil
	})
}

func (g gateProxy) dropEverything() {
	g.t.Helper()
	change := fmt.Sprintf(`{"control":"drop","to":{"id":"a","amount":100,"deadline":%q}}`, time.Now().Add(time.Hour).Format(time.RFC3339))
	if code, text, err := g.fetch("POST", g.admin+"/v1/overrides", change); code != http.StatusOK {
		g.t.Fatal(code, text, err)
	}
}

func TestGateProxyKeepsHealthAndAdminWhileDropping(t *testing.T) {
	g := startGateProxy(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "upstream") })
	if _, text, err := g.fetch("GET", g.url+"/metrics", ""); text != "upstream" {
		t.Errorf("the traffic port answered /metrics with %q, %v", text, err)
	}
	g.dropEverything()
	for path, want := range map[string]int{"/": 503, "/healthz": 200} {
		if code, _, err := g.fetch("GET", g.url+path, ""); code != want {
			t.Errorf("%s: got %d, %v; want %d", path, code, err, want)
		}
	}
	g.waitForMetric(`shed_total{cause="drop",class="normal",service="shop"} 1`)
}

func TestGateProxyPassesStreamsAndCountsThemApart(t *testing.T) {
	g := startGateProxy(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/events" {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintln(w, "data: first")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		} else if conn, err := websocket.Accept(w, r, nil); err == nil {
			stream := websocket.NetConn(r.Context(), conn, websocket.MessageText)
			defer stream.Close()
			_, _ = io.Copy(stream, stream)
		}
	})
	ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
	defer cancel()
	r, _ := http.NewRequestWithContext(ctx, http.MethodGet, g.url+"/events", nil)
	events, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer events.Body.Close()
	conn, _, err := websocket.Dial(ctx, g.url+"/socket", nil) //nolint:bodyclose // the connection owns the body
	if err != nil {
		t.Fatal(err)
	}
	socket := websocket.NetConn(ctx, conn, websocket.MessageText)
	defer socket.Close()
	fmt.Fprintln(socket, "data: first")
	for _, stream := range []io.Reader{events.Body, socket} {
		if line, err := bufio.NewReader(stream).ReadString('\n'); line != "data: first\n" {
			t.Errorf("read %q, %v", line, err)
		}
	}
	g.waitForMetric(`streams{service="shop"} 2`)
	g.waitForMetric(`in_flight{service="shop"} 0`)
	socket.Close()
	cancel()
	g.waitForMetric(`requests_total{class="normal",outcome="ok",service="shop"} 2`)
	g.waitForMetric(`request_duration_seconds_count{service="shop"} 0`)
}

// The peers speak gRPC's framing over h2c by hand, in place of a gRPC library.
func TestGateProxyPassesGRPC(t *testing.T) {
	const message = "\x00\x00\x00\x00\x02hi"
	g := startGateProxy(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/grpc")
		if r.ProtoMajor != 2 || r.Header.Get("Te") != "trailers" || r.URL.Path == "/shop.Cart/Missing" {
			w.Header().Set("Grpc-Status", "12")
			return
		}
		_, _ = io.Copy(w, r.Body)
		w.(http.Flusher).Flush()
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", strings.TrimPrefix(r.URL.Path, "/shop.Cart/Status"))
	})
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	check := func(method, wantBody, wantHeader, wantTrailer string) {
		t.Helper()
		r, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, g.url+"/shop.Cart/"+method, strings.NewReader(message))
		r.Header = http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}}
		resp, err := transport.RoundTrip(r)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		ended := resp.ContentLength == 0 // a status in the headers counts only if they end the stream
		body, _ := io.ReadAll(resp.Body)
		if resp.StatusCode != http.StatusOK || string(body) != wantBody || ended != (wantHeader != "") ||
			resp.Header.Get("Grpc-Status") != wantHeader || resp.Trailer.Get("Grpc-Status") != wantTrailer {
			t.Errorf("%s: got %d %q, headers %v, trailers %v", method, resp.StatusCode, body, resp.Header, resp.Trailer)
		}
	}
	check("Status0", message, "", "0")
	check("Status13", message, "", "13")
	check("Missing", "", "12", "")
	g.waitForMetric(`requests_total{class="normal",outcome="error",service="shop"} 1`)
	g.dropEverything()
	check("Status0", "", "14", "")
}

func TestGateProxyFinishesRequestsAtShutdown(t *testing.T) {
	release := make(chan struct{})
	g := startGateProxy(t, func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
			fmt.Fprint(w, "finished")
		case <-r.Context().Done():
		}
	})
	answer := make(chan string, 1)
	go func() { _, text, _ := g.fetch("GET", g.url, ""); answer <- text }()
	g.waitForMetric(`in_flight{service="shop"} 1`)
	if err := g.Cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, func() error {
		if conn, err := net.Dial("tcp", strings.TrimPrefix(g.url, "http://")); err == nil {
			return errors.Join(errors.New("still listening"), conn.Close())
		}
		return nil
	})
	close(release)
	text := <-answer
	<-g.Exited()
	if code := g.Cmd.ProcessState.ExitCode(); text != "finished" || code != 0 {
		t.Errorf("answered %q, exit code %d", text, code)
	}
}

func TestGateProxyRefusesBadFlags(t *testing.T) {
	for message, args := range map[string]string{
		"needs --listen":       "--listen=",
		"not an http or https": "--upstream localhost:3000",
		"has a login":          "--upstream http://oncall:hunter2@127.0.0.1:1",
		"own address, :1":      "--listen :1",
		"own address, 127":     "--listen 127.0.0.1:1 --upstream http://localhost:1",
		"not an address":       "--listen 8080",
		"begin it with /":      "--critical pay",
		"is empty":             "--admin 127.0.0.1:0 --token-file " + os.DevNull,
	} {
		ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
		cmd := exec.CommandContext(ctx, testbed.Binary(t), strings.Fields("gate --listen 127.0.0.1:0 --upstream http://127.0.0.1:1 "+args)...)
		out, _ := cmd.CombinedOutput()
		cancel()
		if text := string(out); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(text, message) || strings.Contains(text, "hunter2") {
			t.Errorf("%s: exit code %d, %s", args, cmd.ProcessState.ExitCode(), out)
		}
	}
}
