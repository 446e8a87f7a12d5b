package txn

import (
	"regexp"
	"strings"
)

const masked = "[masked]"

var (
	secretKeys = []string{
		"password", "passwd", "pwd", "pass", "passphrase", "secret", "token", "apikey", "accesskey", "secretkey", "privatekey", "accountkey",
		"credential", "credentials", "signature", "sig", "jwt", "sessionid", "auth",
	}
	// headerKeys have values with spaces in them.
	headerKeys = []string{"authorization", "cookie"}
	// secretWord is a JWT, or a key that its issuer marks.
	secretWord = regexp.MustCompile(`^(?:eyJ[\w-]{8,}\.[\w-]+\.[\w-]*|(?:AKIA|ASIA)[A-Z0-9]{16}|(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[sr]k_(?:live|test)_|sk-|AIza)[\w-]{16,})`)
	// beforeValue is what lies between a key and its value, in JSON, YAML, logfmt, a URL or OTLP.
	beforeValue = regexp.MustCompile(`^(?:\\*",\\*"value\\*":\{\\*"stringValue)?(?:\\*["'])? *(?:=>|[:=]|%3[dD]|\\u003d) *\[?(\\*["'])?`)
	urlPassword = regexp.MustCompile(`^://[^\s/:@"]*:([^\s/"]+)@`)
)

// Mask hides the tokens and passwords in text, except for keep, the ID that was asked for.
func Mask(text, keep string) string {
	var out strings.Builder
	copied := 0
	for at := 0; at < len(text); {
		if !inTraitWord[text[at]] {
			at += escapeLength(text[at:])
			continue
		}
		start := at
		for at < len(text) && inTraitWord[text[at]] {
			at++
		}
		from, to := secretAt(text, start, at)
		if from < to && text[from:to] != keep {
			out.WriteString(text[copied:from])
			out.WriteString(masked)
			copied, at = to, max(at, to)
		}
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

// escapeLength is how many bytes separate two words at the start of text.
func escapeLength(text string) int {
	switch {
	case strings.HasPrefix(text, `\u00`):
		return len(`\u0026`)
	case text[0] == '\\':
		return len(`\n`)
	case text[0] == '%' && len(text) > 2 && isHex(text[1:3]):
		return len("%26")
	}
	return 1
}

// secretAt returns the extent of the secret that a word is, or announces.
func secretAt(text string, start, end int) (from, to int) {
	word, after := text[start:end], text[end:]
	near := after[:min(len(after), 512)]
	header := endsInAny(word, headerKeys...)
	switch {
	case len(word) < 3:
	case header || endsInAny(word, secretKeys...) && isSecretKey(word):
		if m := beforeValue.FindStringSubmatch(near); m != nil {
			from = end + len(m[0])
			return from, from + valueLength(text[from:], m[1], header)
		} else if word[0] == '-' && strings.HasPrefix(after, " ") { // a flag
			return end + 1, end + 1 + valueLength(after[1:], "", false)
		}
	case isOneOf(word, "bearer") && strings.HasPrefix(after, " "):
		if n := valueLength(after[1:], "", false); n >= 8 {
			return end + 1, end + 1 + n
		}
	case strings.HasPrefix(after, "://"):
		if m := urlPassword.FindStringSubmatchIndex(near); m != nil {
			return end + m[2], end + m[3]
		}
	case strings.HasPrefix(word, "KEY-----") && strings.HasSuffix(text[:start], "PRIVATE ") && strings.Contains(text[max(0, start-32):start], "BEGIN"):
		key, _, _ := strings.Cut(text[start+len("KEY-----"):], "-----END")
		return start + len("KEY-----"), start + len("KEY-----") + len(key)
	case len(word) >= 19 && strings.IndexByte("eAgxsr", word[0]) >= 0:
		return start, start + len(secretWord.FindString(word))
	}
	return 0, 0
}

// isSecretKey wants a short name to be a whole part of the key, unlike the "pass" of "bypass".
func isSecretKey(key string) bool {
	for _, name := range secretKeys {
		if rest, ok := endsIn(key, name); ok && (len(name) > 4 || rest == "" || rest[len(rest)-1] < 'A' || rest[len(rest)-1] == '_' || key[len(rest)] < 'a') {
			return true
		}
	}
	return false
}

// valueLength finds the closing quote, which has as many backslashes as the opening one, or else the end of the word.
func valueLength(text, quote string, spaced bool) int {
	if quote == "" {
		ends := " \t\r\n\"&,}"
		if spaced {
			ends = "\r\n\""
		}
		if n := strings.IndexAny(text, ends); n >= 0 {
			text = strings.TrimRight(text[:n], `\`)
		}
		if text == "null" || text == "true" || text == "false" || strings.HasPrefix(text, "{") {
			return 0
		}
		return len(text)
	}
	for at, slashes := 0, 0; at < len(text); at++ {
		switch c := text[at]; {
		case c == '\n':
			return at
		case c == quote[len(quote)-1] && slashes%(2*len(quote)) == len(quote)-1:
			return at - len(quote) + 1
		case c == '\\':
			slashes++
		default:
			slashes = 0
		}
	}
	return len(text)
}

// Masked returns the record with its tokens and passwords hidden, except for keep.
func (r Record) Masked(keep string) Record {
	r.Message, r.Detail, r.Text = Mask(r.Message, keep), Mask(r.Detail, keep), Mask(r.Text, keep)
	return r
}
