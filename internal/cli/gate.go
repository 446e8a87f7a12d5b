package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/spillway-console/spillway/gate"
	"github.com/spillway-console/spillway/internal/config"
)

type gateOptions struct {
	gate.Config
	listen, upstream, admin, tokenFile string
	routes                             []string
	drain                              time.Duration
}

func gateCommand() *cobra.Command {
	o := &gateOptions{}
	cmd := &cobra.Command{
		Use:     "gate --listen ADDR --upstream URL",
		Short:   "Put a reverse proxy that sheds overload in front of a service",
		Example: "  spillway gate --listen :8080 --upstream http://127.0.0.1:3000 --admin 127.0.0.1:9180 --critical /checkout",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context(), cmd.ErrOrStderr()) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.listen, "listen", "", "take traffic at `ADDR`")
	flags.StringVar(&o.upstream, "upstream", "", "pass it to the service at `URL`")
	flags.StringVar(&o.admin, "admin", "", "serve metrics and levers at `ADDR`, which should be private")
	flags.StringVar(&o.tokenFile, "token-file", "", "turn the levers on, for callers with the token in `FILE`")
	flags.StringVar(&o.Service, "service", "", "call the service `NAME` in metrics (default: the upstream's host and port)")
	flags.StringArrayVar(&o.Critical, "critical", nil, "shed paths under `PREFIX` last (repeatable)")
	flags.StringArrayVar(&o.Batch, "batch", nil, "shed paths under `PREFIX` first (repeatable)")
	flags.StringArrayVar(&o.routes, "route", nil, "give paths under `PREFIX` a breaker of their own (repeatable)")
	flags.StringArrayVar(&o.HealthPaths, "health-path", gate.DefaultHealthPaths(), "never shed the health check at `PATH` (repeatable)")
	flags.StringSliceVar(&o.TrustedProxies, "trusted-proxy", nil, "believe address, class and deadline headers from `CIDR` (repeatable)")
	flags.IntVar(&o.ShedStatus, "shed-status", http.StatusServiceUnavailable, "answer overload with `STATUS`, 503 or 429")
	flags.Float64Var(&o.ClientRate, "client-rate", 0, "allow each client address `N` requests a second (default: no limit)")
	flags.BoolVar(&o.ShedNotFound, "shed-not-found", false, "refuse repeated 404s at all times, not only in overload")
	flags.DurationVar(&o.Timeout, "timeout", 0, "end requests, but not streams, after `DURATION` (default: never)")
	flags.DurationVar(&o.WarmUp, "warm-up", 0, "raise concurrency gradually for `DURATION` after the start")
	flags.IntVar(&o.MaxConcurrent, "max-concurrent", 10_000, "never let the adaptive limit pass `N`")
	flags.DurationVar(&o.drain, "drain-timeout", 25*time.Second, "at shutdown, give requests `DURATION` to end")
	return cmd
}

func (o *gateOptions) run(ctx context.Context, stderr io.Writer) error {
	g, upstream, err := o.build()
	if err != nil {
		return usagef("%w", err)
	}
	// Server.Shutdown does not wait for upgraded connections, so they are counted here.
	var running sync.WaitGroup
	proxy := g.Proxy(upstream)
	failed := make(chan error, 2)
	traffic, err := serveGate("--listen", o.listen, failed, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		running.Add(1)
		defer running.Done()
		proxy.ServeHTTP(w, r)
	}))
	if err != nil {
		return err
	}
	defer traffic.Close()
	started := fmt.Sprintf("gate for %s: %s to %s", o.Service, traffic.Addr, upstream)
	if o.admin != "" {
		admin, err := serveGate("--admin", o.admin, failed, http.TimeoutHandler(g.Admin(), 10*time.Second, "timed out"))
		if err != nil {
			return err
		}
		defer admin.Close()
		started += "; admin at http://" + admin.Addr
	}
	if o.Token == "" {
		started += "; levers off (no --token-file)"
	}
	fmt.Fprintln(stderr, started)
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	if !drainGate(traffic, &running, o.drain) {
		fmt.Fprintf(stderr, "gate for %s: cut what was still running after %s\n", o.Service, o.drain)
	}
	return nil
}

func (o *gateOptions) build() (*gate.Gate, *url.URL, error) {
	if o.listen == "" || o.upstream == "" {
		return nil, nil, errors.New("the gate needs --listen and --upstream, such as --listen :8080 --upstream http://127.0.0.1:3000")
	}
	upstream, err := url.Parse(o.upstream)
	switch {
	case err != nil || upstream.Host == "" || (upstream.Scheme != "http" && upstream.Scheme != "https"):
		return nil, nil, errors.New("--upstream is not an http or https URL; give one such as http://127.0.0.1:3000")
	case upstream.User != nil:
		return nil, nil, errors.New("--upstream has a login, but the gate passes on each client's own; leave it out")
	case isOwnAddress(o.listen, upstream):
		return nil, nil, fmt.Errorf("--upstream is the gate's own address, %s; give the service's", o.listen)
	case o.tokenFile != "" && o.admin == "":
		return nil, nil, errors.New("--token-file turns the levers on, but they are served only at --admin; add --admin ADDR")
	}
	if o.Service == "" {
		o.Service = upstream.Host
	}
	for _, prefix := range o.routes {
		o.Routes = append(o.Routes, gate.Route{Prefix: prefix})
	}
	if o.tokenFile != "" {
		if o.Token, err = config.ReadSecret(o.tokenFile); err != nil {
			return nil, nil, fmt.Errorf("--token-file: %w", err)
		}
		if o.Token == "" {
			return nil, nil, fmt.Errorf("--token-file %s is empty; write a long random token to it", o.tokenFile)
		}
	}
	g, err := gate.New(o.Config)
	return g, upstream, err
}

// isOwnAddress reports whether the gate would send each request back to itself.
func isOwnAddress(listen string, upstream *url.URL) bool {
	host, port, _ := net.SplitHostPort(listen) // a bad address is reported when it is used
	if port != cmp.Or(upstream.Port(), map[string]string{"http": "80", "https": "443"}[upstream.Scheme]) {
		return false
	}
	ip := func(host string) net.IP {
		if strings.EqualFold(host, "localhost") {
			return net.IPv4(127, 0, 0, 1)
		}
		return net.ParseIP(cmp.Or(host, "::"))
	}
	from, to := ip(host), ip(upstream.Hostname())
	return host == upstream.Hostname() || (to != nil && to.Equal(from)) || (from.IsUnspecified() && (to.IsLoopback() || to.IsUnspecified()))
}

func serveGate(flag, address string, failed chan<- error, handler http.Handler) (*http.Server, error) {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, usagef("%s %q is not an address; give HOST:PORT or :PORT", flag, address)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; choose another address", flag, err)
	}
	server := &http.Server{
		Addr: listener.Addr().String(), Handler: handler, Protocols: new(http.Protocols),
		ReadHeaderTimeout: 10 * time.Second,
		// Longer than balancers keep idle connections, so that they close first.
		IdleTimeout: 11 * time.Minute,
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	go func() { failed <- server.Serve(listener) }()
	return server, nil
}

// drainGate stops taking connections, and reports whether all requests ended in time.
func drainGate(server *http.Server, running *sync.WaitGroup, timeout time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		return false
	}
	go func() {
		running.Wait()
		cancel()
	}()
	<-ctx.Done()
	return errors.Is(ctx.Err(), context.Canceled)
}
