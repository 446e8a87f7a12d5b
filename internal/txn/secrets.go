package txn

import (
	"encoding/base64"
	"regexp"
	"strings"
	"unicode/utf8"
)

// nearBytes is how far from a word the signs of a secret are looked for.
const nearBytes = 512

var passwordFlags = []struct {
	command, flag string
	// A joined flag has no space before its value. One withUser takes USER:PASSWORD.
	joined, withUser bool
}{
	{"curl", "-u", false, true}, {"curl", "-U", false, true}, {"curl", "--user ", false, true}, {"curl", "--user=", false, true}, {"curl", "--proxy-user", false, true},
	{"mysql", "-p", true, false}, {"mariadb", "-p", true, false},
	{"sshpass", "-p", false, false}, {"docker login", "-p", false, false}, {"redis-cli", "-a ", false, false},
}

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
	beforeValue    = regexp.MustCompile(`^(?:(?:\\*["'])?(?:[\s,]|\\+n)+(?:\\*["'])?[Vv]alue(?:\\*": *\{\s*\\*"stringValue)?)?(?:\\*["'])?[ \t]*(?:=>|[:=]|%3[dD])(?:[ \t]|\\+t)*(\[\s*)?(\\*["'])?`)
	beforeArgument = regexp.MustCompile(`^[ =]*(\\*["'])?`)
	nextItem       = regexp.MustCompile(`^\\*["'][\s,]+(\\*["'])`)
	nameAfter      = regexp.MustCompile(`^\\*["'][\s,]+\\*["']?(?i:name|key)\\*["']? *[:=] *\\*["']([\w.-]+)`)
	tagStart       = regexp.MustCompile(`<(?:[\w-]+:)?$`)
	tagEnd         = regexp.MustCompile(`^(?:\s[^<>]*[^<>/])?>`)
	base64Word     = regexp.MustCompile(`^ [A-Za-z0-9+/]{4,}=*`)
	urlPassword    = regexp.MustCompile(`^://[^\s/:@"]*:([^\s/"]+)@`)
)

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
	near := after[:min(len(after), nearBytes)]
	if word[0] == '-' && len(word) > 1 && start > 0 && text[start-1] == ' ' {
		if from, to = commandSecret(text, start); from < to {
			return from, to
		}
	}
	header := endsInAny(word, headerKeys...)
	switch {
	case header || len(word) >= 3 && (endsInAny(word, secretKeys...) && isSecretKey(word) || isSecretPlural(word)):
		from, to = keyedSecret(text[:start], word, after, header)
		return end + from, end + to
	case len(word) < 3:
	case isOneOf(word, "value"):
		from, to = valueBeforeName(after)
		return end + from, end + to
	case isOneOf(word, "basic"):
		if login := base64Word.FindString(near); login != "" && isLogin(login[1:]) {
			return end + 1, end + len(login)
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
		if strings.HasPrefix(text, "{") {
			return 0
		}
		ends := " \t\r\n\"&,}"
		if spaced {
			ends = "\r\n\""
		}
		if n := strings.IndexAny(text, ends); n >= 0 {
			text = strings.TrimRight(text[:n], `\`)
		}
		if text == "null" || text == "true" || text == "false" {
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

// isSecretPlural knows such keys as "tokens".
func isSecretPlural(word string) bool {
	one := word[:len(word)-1]
	return word[len(one)]|0x20 == 's' && endsInAny(one, secretKeys...) && isSecretKey(one)
}

// keyedSecret returns the extent, in what follows a secret's name, of its value.
func keyedSecret(before, word, after string, header bool) (from, to int) {
	near := after[:min(len(after), nearBytes)]
	if m := beforeValue.FindStringSubmatch(near); m != nil {
		value := after[len(m[0]):]
		if m[2] == "" && (strings.HasPrefix(after[len(m[0])-len(m[1]):], masked) || strings.HasPrefix(value, masked)) {
			return 0, 0
		}
		n := valueLength(value, m[2], header)
		if m[1] != "" {
			n = listLength(value, m[2], n)
		}
		if !isSecretKey(word) && !header && isDigits(strings.TrimRight(value[:n], ".;)")) { // a count, as of tokens
			return 0, 0
		}
		return len(m[0]), len(m[0]) + n
	}
	if tag := tagEnd.FindString(near); tag != "" && tagStart.MatchString(before[max(0, len(before)-32):]) {
		value := after[len(tag):]
		if n := strings.Index(value[:min(len(value), 16*nearBytes)], "</"); n >= 0 {
			return len(tag), len(tag) + n
		}
		return len(tag), len(tag) + valueLength(value, "", false)
	}
	if word[0] == '-' && strings.HasPrefix(after, " ") { // a flag
		return argument(after)
	}
	return 0, 0
}

// listLength extends the first n bytes of a list to its last item.
func listLength(text, quote string, n int) int {
	if quote == "" {
		if end := strings.IndexAny(text[:min(len(text), n+nearBytes)], "]\n"); end >= 0 && text[end] == ']' {
			return end
		}
		return n
	}
	for {
		m := nextItem.FindStringSubmatch(text[n:min(len(text), n+nearBytes)])
		if m == nil {
			return n
		}
		n += len(m[0])
		n += valueLength(text[n:], m[1], false)
	}
}

// argument returns the extent of the shell word that follows a flag.
func argument(after string) (from, to int) {
	m := beforeArgument.FindStringSubmatch(after[:min(len(after), nearBytes)])
	return len(m[0]), len(m[0]) + valueLength(after[len(m[0]):], m[1], false)
}

// commandSecret returns the extent of a password that only its command tells from any other argument.
func commandSecret(text string, start int) (from, to int) {
	for _, c := range passwordFlags {
		if !strings.HasPrefix(text[start:], c.flag) || !strings.Contains(text[max(0, start-2*nearBytes):start], c.command) {
			continue
		}
		at := start + len(c.flag)
		if c.joined && strings.HasPrefix(text[at:], " ") {
			continue
		}
		from, to = argument(text[at:])
		if c.withUser {
			user, _, _ := strings.Cut(text[at+from:at+to], ":")
			from += len(user) + 1
		}
		return at + from, at + to
	}
	return 0, 0
}

// isLogin tells HTTP's Basic credentials from the next word of a sentence.
func isLogin(word string) bool {
	login, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(word, "=")) // a sound start is enough
	return utf8.Valid(login) && strings.Contains(string(login), ":")
}

// valueBeforeName returns the extent of the value in "value":"...","name":"password".
func valueBeforeName(after string) (from, to int) {
	m := beforeValue.FindStringSubmatch(after[:min(len(after), nearBytes)])
	if m == nil || m[2] == "" {
		return 0, 0
	}
	from = len(m[0])
	to = from + valueLength(after[from:], m[2], false)
	if name := nameAfter.FindStringSubmatch(after[to:min(len(after), to+nearBytes)]); name != nil && (isSecretKey(name[1]) || endsInAny(name[1], headerKeys...)) {
		return from, to
	}
	return 0, 0
}
