package gate

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const maxChangeBytes = 64 << 10

// Admin returns the handler of GET /metrics, GET /v1/state and POST /v1/overrides.
// Only the last needs the token, and the others show client addresses and paths,
// so serve it on a private port of its own and never behind [Gate.Handler].
func (g *Gate) Admin() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(g.Collector())
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /v1/state", func(w http.ResponseWriter, r *http.Request) {
		writeJSON(w, http.StatusOK, g.state(r))
	})
	mux.HandleFunc("POST /v1/overrides", func(w http.ResponseWriter, r *http.Request) {
		status, reply := g.post(w, r)
		writeJSON(w, status, reply)
	})
	return mux
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // fails only if the caller has left
}

func (g *Gate) authorized(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	sent, want := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(g.config.Token))
	return g.config.Token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(sent[:], want[:]) == 1
}

func (g *Gate) state(r *http.Request) State {
	now := time.Now()
	s := State{
		Version: APIVersion, Service: g.config.Service, Process: g.process, LeversEnabled: g.config.Token != "",
		TrustedProxies: []string{}, Breakers: g.breakerNames(), Overrides: []Override{},
	}
	if r.Header.Get("Authorization") != "" {
		s.Authorized = new(g.authorized(r))
	}
	for _, prefix := range g.trusted {
		s.TrustedProxies = append(s.TrustedProxies, prefix.String())
	}
	s.RequestsPerSecond, s.Talkers = g.talkers.top(now)
	for _, o := range g.overrides.all() {
		if o.live(now) {
			s.Overrides = append(s.Overrides, *o.public())
		}
	}
	return s
}

func (g *Gate) breakerNames() []string {
	var names []string
	for _, r := range g.routes {
		names = append(names, r.name)
	}
	for _, d := range g.dependencies.all() {
		names = append(names, d.name)
	}
	slices.Sort(names)
	return names
}

func (g *Gate) post(w http.ResponseWriter, r *http.Request) (int, Reply) {
	if g.config.Token == "" {
		return http.StatusForbidden, Reply{Error: "the levers are off; start the gate with a token"}
	}
	if !g.authorized(r) {
		w.Header().Set("WWW-Authenticate", "Bearer")
		return http.StatusUnauthorized, Reply{Error: "the token is missing or wrong; send the gate's token as a bearer token"}
	}
	// A misspelt "to" must not lift an override.
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxChangeBytes))
	decoder.DisallowUnknownFields()
	var change Change
	if err := decoder.Decode(&change); err != nil {
		return http.StatusBadRequest, Reply{Error: "the body is not a change of the form {control, match, from, to}: " + err.Error()}
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return http.StatusBadRequest, Reply{Error: "the body goes on after the change; send one at a time"}
	}
	current, err := g.change(change, time.Now())
	switch {
	case errors.Is(err, errConflict):
		return http.StatusConflict, Reply{Current: current, Error: err.Error()}
	case err != nil:
		return http.StatusBadRequest, Reply{Error: err.Error()}
	}
	return http.StatusOK, Reply{Current: current}
}
