package txn

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// In each text, what lies between < and > is a secret.
func TestMask(t *testing.T) {
	for _, text := range []string{
		`{"password":"<a \"b\" c\\>","user":"oncall","accessToken":"<x>","api_key": <1234>}`,
		`{"log":"{\"client_secret\":\"<a \\\"b>\",\"ok\":1}\n"}`,
		`db.password=<hunter2> user=oncall pwd='<a b>' DB_PASS=<x>`,
		`GET /a?id=1&access_token=<abc>&b=2 HTTP/1.1`,
		`{"url":"/a?id=1\u0026token=<abc>"}`,
		"Authorization: <Basic YW5hOng=>\nCookie: <a=1; b=2>\nHost: x",
		`{"headers":{"Authorization":["<Bearer abc>"],"X-Api-Key":"<k>"}}`,
		`sent Bearer <abcdef123456> to postgres://oncall:<p@ss>@db/x`,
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

func TestNoFieldOrExportShowsASecret(t *testing.T) {
	for _, line := range []string{
		"ERR r-1 \x1b[36mtoken\x1b[0m=SECRET",
		`{"log":"r-1 \u001b[36mpassword\u001b[0m=\u001b[1mSECRET\u001b[0m\n","stream":"stdout"}`,
		`{"log":"{\"msg\":\"r-1 \\u001b[36mpwd\\u001b[0m=SECRET\"}\n","stream":"stdout"}`,
		`{"msg":"r-1 postgres:\/\/u:SECRET@h","body":"{\u0022token\u0022:\u0022a SECRET\u0022}"}`,
		`{"msg":"r-1 bad token","error":"SECRET"}`,
		`{"msg":"r-1","body":"\u003cpassword\u003eSECRET\u003c/password\u003e"}`,
		`r-1 <password>a SECRET</password> <w:Password Type="text">SECRET</w:Password>`,
		`r-1 {"name":"password","value":"SECRET"} {"value": "SECRET", "name": "DB_PASS"} <p name="token" value="SECRET"/>`,
		`r-1 curl -s -u admin:SECRET --user 'a:b SECRET' -ua:SECRET`,
		`r-1 sent Basic YTpTRUNSRVQ=`,
		`r-1 tokens=["SECRET", "SECRET2"] secrets=[a, SECRET]`,
		`r-1 mysql -uroot -pSECRET -p'a SECRET'`,
	} {
		result := mustFind(t, "r-1", write(t, t.TempDir(), "a.log", line+"\n"))
		var shown strings.Builder
		if err := Export(&shown, result); err != nil {
			t.Fatal(err)
		}
		once := result.Records[0].Masked("r-1")
		fmt.Fprint(&shown, once.Message, once.Detail, once.Text, once.IDs, Mask(result.Records[0].Message, ""))
		if got := shown.String(); strings.Contains(got, "SECRET") || strings.Contains(got, "YTpT") {
			t.Errorf("%q gave %s", line, got)
		}
		if twice := once.Masked("r-1"); twice.Text != once.Text {
			t.Errorf("%s became %s", once.Text, twice.Text)
		}
	}
	const harmless = "Basic authentication failed; mkdir -p a; sort -u a:b; mysql -p db; total_tokens=12 </password> x"
	if got := Mask(harmless, ""); got != harmless {
		t.Errorf("got %s", got)
	}
}

func TestColoursAndMasksLeaveNoJunk(t *testing.T) {
	d := browse(t, `{"level":"error","msg":"\u001b[31mdown\u001b[0m password=x"}`, Filter{})
	if g := d.Errors[0]; g.Pattern != "down password=*" || g.Example.Message != "down password=x" {
		t.Errorf("got %+v", g)
	}
}

func TestAnyTextCanBeMaskedAndBrowsed(t *testing.T) {
	seeded(t)
	pieces := rapid.SampledFrom([]string{`"`, `\`, `\u00`, "%", "=", ":", " ", ".", "-", "[", "]", "<", ">", "\n", "1", "503", "ms", "r", "token", "tokens", "value", `\u0022`, `\u005c`, "curl", " -u", "time", "in", "Bearer", "://", "HTTP/1.1", "0/0/0/0/1", "Z] ", "\xff"})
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
