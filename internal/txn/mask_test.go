package txn

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// In each text, what lies between < and > is a secret.
func TestMask(t *testing.T) {
	for _, text := range []string{
		`{"password":"<a \"b\" c\\>","user":"ana","accessToken":"<x>","api_key": <1234>}`,
		`{"log":"{\"client_secret\":\"<a \\\"b>\",\"ok\":1}\n"}`,
		`db.password=<hunter2> user=ana pwd='<a b>' DB_PASS=<x>`,
		`GET /a?id=1&access_token=<abc>&b=2 HTTP/1.1`,
		`{"url":"/a?id=1\u0026token=<abc>"}`,
		"Authorization: <Basic YW5hOng=>\nCookie: <a=1; b=2>\nHost: x",
		`{"headers":{"Authorization":["<Bearer abc>"],"X-Api-Key":"<k>"}}`,
		`sent Bearer <abcdef123456> to postgres://ana:<p@ss>@db/x`,
		`jwt is <eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln> and <ghp_` + strings.Repeat("a", 36) + `>`,
		`{"key":"password","value":{"stringValue":"<x>"}}`,
		"-----BEGIN RSA PRIVATE KEY-----<\nMIIB\n>-----END RSA PRIVATE KEY----- after",
		`ran mysql --password <x> -v`,
		`bypass=1 tokens=12 the token expired; password:null http://host:80/a token=kept`,
	} {
		var want strings.Builder
		for i, part := range strings.FieldsFunc(text, func(r rune) bool { return r == '<' || r == '>' }) {
			want.WriteString([]string{part, masked}[i%2])
		}
		if got := Mask(strings.NewReplacer("<", "", ">", "").Replace(text), "kept"); got != want.String() {
			t.Errorf("got  %s\nwant %s", got, want.String())
		}
	}
}

func TestAnyTextCanBeMaskedAndBrowsed(t *testing.T) {
	seeded(t)
	pieces := rapid.SampledFrom([]string{`"`, `\`, `\u00`, "%", "=", ":", " ", ".", "-", "[", "]", "<", ">", "\n", "1", "503", "ms", "r", "token", "time", "in", "Bearer", "://", "HTTP/1.1", "0/0/0/0/1", "Z] ", "\xff"})
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			text := strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, "text"), "")
			trouble(1).suspects(text, &dialect{})
			readTraits(text, true)
			patternOf(Record{Message: text, Detail: text})
			if got := Mask(text, ""); !strings.Contains(got, masked) && got != text {
				t.Fatalf("%q became %q", text, got)
			}
		}
	})
}
