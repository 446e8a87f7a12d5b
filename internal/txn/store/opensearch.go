package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/spillway-console/spillway/internal/config"
)

// maxHits is the most that an index gives by default.
const maxHits = 10_000

type object = map[string]any

func readOpenSearch(ctx context.Context, s config.LogSource, q Question, sink Sink) error {
	if q.ID == "" {
		return searchIndex(ctx, s, q, troubleQuery(q.Slow), "desc", sink)
	}
	// The usual analyser keeps "trace:ID" and "id_ID" as one term, which only a wildcard finds.
	either := []object{{"multi_match": object{"query": q.ID, "type": "phrase", "lenient": true}}}
	if terms := strings.FieldsFunc(plainPart(q.ID), func(r rune) bool { return r == '-' }); len(terms) > 0 && len(terms[0]) >= 6 {
		for _, field := range []string{"message", "msg", "log", "body"} {
			either = append(either, object{"wildcard": object{field: object{"value": "*" + terms[0] + "*", "case_insensitive": true}}})
		}
	}
	return searchIndex(ctx, s, q, either, "asc", sink)
}

func troubleQuery(slow time.Duration) []object {
	either := []object{{"multi_match": object{"query": strings.Join(troubleWords, " "), "lenient": true}}}
	for _, word := range troubleWords { // a keyword field matches only whole
		either = append(either, object{"multi_match": object{
			"query": word, "lenient": true, "fields": []string{"*status*", "*level", "*severity*", "response_code"},
		}}, object{"multi_match": object{"query": strings.ToUpper(word), "lenient": true, "fields": []string{"*level", "*severity*"}}})
	}
	for field, least := range map[string]any{
		"duration_ms": slow.Milliseconds(), "latency_ms": slow.Milliseconds(), "elapsed_ms": slow.Milliseconds(), "responseTime": slow.Milliseconds(),
		"request_time": slow.Seconds(), "event.duration": slow.Nanoseconds(),
	} {
		either = append(either, object{"range": object{field: object{"gte": least}}})
	}
	return either
}

func searchIndex(ctx context.Context, s config.LogSource, q Question, either []object, order string, sink Sink) error {
	timeField := cmp.Or(s.TimeField, "@timestamp")
	query := object{"should": either, "minimum_should_match": 1}
	if !q.Since.IsZero() {
		between := object{"gte": q.Since.UnixMilli(), "format": "epoch_millis"}
		if !q.Until.IsZero() {
			between["lte"] = q.Until.UnixMilli()
		}
		query["filter"] = object{"range": object{timeField: between}}
	}
	body, _ := json.Marshal(object{ // it has only numbers and text
		"query": object{"bool": query}, "size": maxHits, "track_total_hits": false,
		"timeout": fmt.Sprintf("%dms", cmp.Or(s.Timeout, usualTimeout).Milliseconds()*9/10),
		"sort":    []object{{timeField: object{"order": order, "unmapped_type": "date"}}},
	})
	var (
		hits     int
		timedOut bool
		shards   struct{ Total, Failed int }
	)
	err := ask(ctx, s, url.PathEscape(s.Index)+"/_search", nil, bytes.NewReader(body), members{
		"timed_out": into(&timedOut), "_shards": into(&shards),
		"hits": members{"hits": each(func(h hit) {
			hits++
			sink.Entry(h.entry())
		})}.read,
	}.read)
	switch {
	case err != nil:
		return err
	case shards.Total == 0:
		return fmt.Errorf("no index matches %s; check its name", s.Index)
	case shards.Failed > 0:
		return fmt.Errorf("%d of %d shards failed; check the cluster's health", shards.Failed, shards.Total)
	case timedOut:
		return errors.New("the query timed out; narrow it with --since, or raise its timeout")
	case hits == maxHits:
		return fmt.Errorf("it gives only %d records; narrow the time with --since", maxHits)
	}
	return nil
}

type hit struct {
	Source json.RawMessage `json:"_source"`
	Sort   []json.Number
}

func (h hit) entry() (e Entry) {
	var text bytes.Buffer
	_ = json.Compact(&text, h.Source) // empty if the index keeps no source
	e.Text = text.String()
	if len(h.Sort) > 0 {
		// A document with no time sorts by the largest or smallest number, and date_nanos by nanoseconds.
		switch n, _ := h.Sort[0].Int64(); {
		case n > 0 && n < 1e14:
			e.Time = time.UnixMilli(n)
		case n > 0 && n < 9e18:
			e.Time = time.Unix(0, n)
		}
	}
	return e
}
