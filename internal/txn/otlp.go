package txn

import (
	"cmp"
	"encoding/json"
	"strings"
)

type otlpAttributes []struct {
	Key   string
	Value struct{ StringValue string }
}

func (a otlpAttributes) get(key string) string {
	for _, attribute := range a {
		if attribute.Key == key {
			return attribute.Value.StringValue
		}
	}
	return ""
}

// parseOTLP returns the records of a batch that are sought. It returns nil for
// other text, and for a batch that has what is sought only outside its records.
func parseOTLP(body string, q quarry) (records []parsed) {
	if !strings.Contains(body[:min(len(body), headerBytes)], `"resourceLogs"`) {
		return nil
	}
	var batch struct {
		ResourceLogs []struct {
			Resource  struct{ Attributes otlpAttributes }
			ScopeLogs []struct{ LogRecords []json.RawMessage }
		}
	}
	if json.Unmarshal([]byte(body), &batch) != nil {
		return nil
	}
	for _, resource := range batch.ResourceLogs {
		for _, scope := range resource.ScopeLogs {
			for _, raw := range scope.LogRecords {
				if q.mayBeIn(string(raw)) {
					record := parseOTLPRecord(raw)
					record.Service = resource.Resource.Attributes.get("service.name")
					records = append(records, record)
				}
			}
		}
	}
	return records
}

func parseOTLPRecord(raw []byte) (record parsed) {
	var log struct {
		TimeUnixNano, ObservedTimeUnixNano json.Number
		SeverityText                       string
		SeverityNumber                     int
		Body                               struct{ StringValue string }
		Attributes                         otlpAttributes
	}
	_ = json.Unmarshal(raw, &log) // a field of another type stays empty
	if record.stamp, _ = epochStamp(log.TimeUnixNano.String()); !record.stamp.found {
		record.stamp, _ = epochStamp(log.ObservedTimeUnixNano.String())
	}
	record.Level = levelNamed(log.SeverityText)
	if n := log.SeverityNumber; n >= 1 && n <= 4*len(levels) {
		record.Level = levels[(n-1)/4]
	}
	record.Text, record.batched = string(raw), true
	record.Message, record.Detail = cmp.Or(log.Body.StringValue, record.Text), log.Attributes.get("exception.stacktrace")
	return record
}
