package plain

import (
	"encoding/json"
	"testing"
	"time"
)

func TestLine(t *testing.T) {
	if got, want := Line("a\x1b[2J\tb\r\n\u009b\u202e\xff漢"), "a\ufffd[2J b  \ufffd\ufffd\ufffd漢"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestJSONKeepsTheValue(t *testing.T) {
	const text = "é\x7f\u009b\u202e\x1b"
	encoded, _ := json.Marshal(text)
	safe, decoded := JSON(string(encoded)), ""
	if err := json.Unmarshal([]byte(safe), &decoded); err != nil || decoded != text || Line(safe) != safe {
		t.Errorf("got %q, which decodes to %q, %v", safe, decoded, err)
	}
}

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0s", 41 * time.Second: "41s", time.Minute: "1m", 90 * time.Second: "90s",
		30*time.Minute - time.Second: "30m", time.Hour: "1h", 125 * time.Minute: "2h5m", 75 * time.Hour: "3d",
	} {
		if got := Duration(d); got != want {
			t.Errorf("%s: got %s, want %s", d, got, want)
		}
	}
}
