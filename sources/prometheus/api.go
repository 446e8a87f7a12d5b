package prometheus

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"

	"github.com/spillway-console/spillway/sources/web"
)

// Read-only proxies pass GET alone, so only what is too long for a URL is posted.
const longestGET = 6000

var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// An api is the HTTP API of Prometheus, or of a server that has the same.
type api struct {
	*web.Client
	base *url.URL
	sets *labelSets
}

// A refusal is the server's own word on why it did not run a query.
type refusal struct{ text string }

func (r refusal) Error() string {
	return fmt.Sprintf("it refused a query (%.200s); check its limits and its load", r.text)
}

var errNotAPI = errors.New("this is not a Prometheus API; give the server's base URL, with any path prefix, or read a metrics endpoint with --scrape")

// call decodes the data of an endpoint's reply. It also returns the reply's first warning.
func (a api) call(ctx context.Context, endpoint string, params url.Values, data any) (warning string, err error) {
	request, err := a.request(ctx, endpoint, params)
	if err != nil {
		return "", err
	}
	body := bodies.Get().(*bytes.Buffer)
	defer bodies.Put(body)
	err = a.Do(request, body)
	status, answered := errors.AsType[web.StatusError](err)
	if err != nil && !answered {
		return "", err
	}
	reply := struct {
		Status, Error string
		Warnings      []string
		Data          any
	}{Data: data}
	malformed := json.Unmarshal(body.Bytes(), &reply)
	switch {
	case status.Code == http.StatusUnauthorized, status.Code == http.StatusForbidden, status.Code == http.StatusTooManyRequests:
		return "", err
	case reply.Status == "error":
		return "", refusal{reply.Error}
	case status.Code == http.StatusNotFound:
		return "", fmt.Errorf("answered 404 Not Found, so %w", errNotAPI)
	case err != nil:
		return "", err
	case web.IsHTML(body.Bytes()):
		return "", fmt.Errorf("answered with a web page, so %w", errNotAPI)
	case malformed != nil, reply.Status != "success":
		return "", errNotAPI
	}
	for _, warning := range reply.Warnings {
		// Those about PromQL remark on a query; the rest mean that data is missing.
		if !strings.HasPrefix(warning, "PromQL ") {
			return warning, nil
		}
	}
	return "", nil
}

func (a api) request(ctx context.Context, endpoint string, params url.Values) (*http.Request, error) {
	target := a.base.JoinPath("api/v1", endpoint)
	if form := params.Encode(); len(form) > longestGET {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), strings.NewReader(form))
		if err == nil {
			request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		}
		return request, err
	}
	query := target.Query()
	maps.Copy(query, params)
	target.RawQuery = query.Encode()
	return http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
}

// A point is a sample as the API writes it: [seconds, "value"].
type point promql.FPoint

func (p *point) UnmarshalJSON(data []byte) error {
	at, value, _ := bytes.Cut(bytes.Trim(data, "[] \t\r\n"), []byte(","))
	seconds, badTime := strconv.ParseFloat(string(bytes.TrimSpace(at)), 64)
	n, badValue := strconv.ParseFloat(string(bytes.Trim(value, "\" \t\r\n")), 64)
	*p = point{T: int64(seconds*1000 + 0.5), F: n}
	return errors.Join(badTime, badValue)
}

type series struct {
	RawMetric json.RawMessage `json:"metric"`
	Metric    labels.Labels   `json:"-"`
	Value     point
	Values    []point
}

// labelSets decodes each set of labels once, since every figure of a row
// repeats them at every reading. It is emptied with each survey.
type labelSets struct {
	mu    sync.Mutex
	known map[string]labels.Labels
}

func (l *labelSets) decode(answer []series) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range answer {
		s := &answer[i]
		if set, known := l.known[string(s.RawMetric)]; known {
			s.Metric = set
			continue
		}
		if s.Metric.UnmarshalJSON(s.RawMetric) != nil {
			return errNotAPI
		}
		l.known[string(s.RawMetric)] = s.Metric
	}
	return nil
}

func (l *labelSets) empty() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.known = map[string]labels.Labels{}
}

// query runs PromQL at the server's time at, or at its present if that is zero.
func (a api) query(ctx context.Context, promQL string, at time.Time) ([]series, string, error) {
	params := url.Values{}
	if !at.IsZero() {
		params.Set("time", seconds(at))
	}
	return a.evaluate(ctx, "query", promQL, params)
}

func (a api) queryRange(ctx context.Context, promQL string, start, end time.Time, step time.Duration) ([]series, string, error) {
	return a.evaluate(ctx, "query_range", promQL, url.Values{"start": {seconds(start)}, "end": {seconds(end)}, "step": {fmt.Sprint(step.Seconds())}})
}

func (a api) evaluate(ctx context.Context, endpoint, promQL string, params url.Values) ([]series, string, error) {
	params.Set("query", promQL)
	params.Set("timeout", fmt.Sprint(a.Timeout.Seconds()))
	// Without this, VictoriaMetrics answers as of 30 s ago.
	params.Set("latency_offset", "1ms")
	var data struct{ Result []series }
	warning, err := a.call(ctx, endpoint, params, &data)
	if err != nil {
		return nil, "", err
	}
	return data.Result, warning, a.sets.decode(data.Result)
}

func seconds(t time.Time) string { return fmt.Sprintf("%.3f", float64(t.UnixMilli())/1000) }
