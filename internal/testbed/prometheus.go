package testbed

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

// A Job is some targets that Prometheus scrapes.
type Job struct {
	Name string
	// Targets are HOST:PORT, and get Labels.
	Targets []string
	Labels  map[string]string
}

// PrometheusOptions varies the Prometheus that a test gets.
type PrometheusOptions struct {
	Jobs []Job
	// Interval is how often it scrapes; a second by default.
	Interval time.Duration
	// Prefix is the path that it is served under, such as /a/b.
	Prefix string
}

// Prometheus is a real Prometheus.
type Prometheus struct {
	URL     string
	Process *Process
}

// StartPrometheus returns once the server answers, which is about five seconds before its first scrape.
func StartPrometheus(t testing.TB, options PrometheusOptions) *Prometheus {
	t.Helper()
	program, dir, address := Need(t, "prometheus"), t.TempDir(), FreeAddress(t)
	var jobs []map[string]any
	for _, job := range options.Jobs {
		jobs = append(jobs, map[string]any{"job_name": job.Name, "static_configs": []map[string]any{{"targets": job.Targets, "labels": job.Labels}}})
	}
	interval := fmt.Sprintf("%dms", cmp.Or(options.Interval, time.Second).Milliseconds())
	text, err := yaml.Marshal(map[string]any{"global": map[string]string{"scrape_interval": interval}, "scrape_configs": jobs})
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "prometheus.yml"), text, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	p := &Prometheus{URL: "http://" + address + options.Prefix}
	p.Process = Start(t, exec.Command(program, "--config.file", filepath.Join(dir, "prometheus.yml"), "--log.level", "warn",
		"--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", address, "--web.external-url", p.URL))
	Eventually(t, func() error {
		response, err := http.Get(p.URL + "/-/ready")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("prometheus is not ready: %s", response.Status)
		}
		return nil
	})
	return p
}
