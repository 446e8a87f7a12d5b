package gate

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
)

// A Class says how much a request matters. The last is shed first.
type Class int

const (
	Health   Class = iota // health checks, which pass the queue
	Critical              // served before all else
	Normal                // the default
	Bot                   // crawlers that say so in their user agent
	Batch                 // work that nobody is waiting for

	classCount = iota
)

var classNames = [classCount]string{"health", "critical", "normal", "bot", "batch"}

func (c Class) String() string {
	if c < 0 || c >= classCount {
		return fmt.Sprintf("Class(%d)", int(c))
	}
	return classNames[c]
}

// A requestPath is a path both as sent, though percent-decoded, and without
// "//", "/./" and "/../". A service may route by either, so a restriction
// applies if one matches and a privilege only if both do.
type requestPath struct{ sent, clean string }

func pathOf(sent string) requestPath {
	if strings.HasPrefix(sent, "/") && !strings.Contains(sent, "//") && !strings.Contains(sent, "/.") {
		return requestPath{sent, sent}
	}
	clean := path.Clean("/" + sent)
	if last := sent[strings.LastIndexByte(sent, '/')+1:]; clean != "/" && (last == "" || last == "." || last == "..") {
		clean += "/"
	}
	return requestPath{sent, clean}
}

// cleanPrefix puts a prefix that a person typed in the form of a clean path.
func cleanPrefix(prefix string) string {
	if decoded, err := url.PathUnescape(prefix); err == nil {
		prefix = decoded
	}
	// The last segment is only the start of one: "/." means dot files.
	return strings.TrimSuffix(pathOf(prefix+"x").clean, "x")
}

func (p requestPath) mayBeUnder(prefix string) bool {
	return strings.HasPrefix(p.clean, prefix) || strings.HasPrefix(p.sent, prefix)
}

func (p requestPath) isUnder(prefix string) bool {
	return strings.HasPrefix(p.clean, prefix) && strings.HasPrefix(p.sent, prefix)
}

type classifier struct {
	health   []string
	prefixes []classPrefix // longest first
}

type classPrefix struct {
	prefix string
	class  Class
}

func newClassifier(config Config) (classifier, error) {
	c := classifier{health: slices.Clone(config.HealthPaths)}
	for _, p := range config.Critical {
		c.prefixes = append(c.prefixes, classPrefix{cleanPrefix(p), Critical})
	}
	for _, p := range config.Batch {
		if slices.Contains(c.prefixes, classPrefix{cleanPrefix(p), Critical}) {
			return c, fmt.Errorf("prefix %q is both critical and batch; keep one", p)
		}
		c.prefixes = append(c.prefixes, classPrefix{cleanPrefix(p), Batch})
	}
	slices.SortFunc(c.prefixes, func(a, b classPrefix) int { return cmp.Compare(len(b.prefix), len(a.prefix)) })
	return c, nil
}

// classify lets a trusted proxy, and nobody else, name any class but Health.
func (c *classifier) classify(r *http.Request, p requestPath, trusted bool) Class {
	if slices.Contains(c.health, p.sent) {
		return Health
	}
	if name := first(r.Header, HeaderClass); trusted && name != "" {
		if asked := Class(slices.Index(classNames[:], strings.ToLower(name))); asked > Health {
			return asked
		}
	}
	class := c.byPath(p)
	if class == Normal && isBot(first(r.Header, "User-Agent")) {
		return Bot
	}
	return class
}

func (c *classifier) byPath(p requestPath) Class {
	for _, rule := range c.prefixes {
		if p.isUnder(rule.prefix) || (rule.class == Batch && p.mayBeUnder(rule.prefix)) {
			return rule.class
		}
	}
	return Normal
}

// botMarks leave out the first letter, so as to match in either case.
var botMarks = []string{"bot/", "Bot/", "bot;", "Bot;", "rawler", "pider", "+http"}

func isBot(userAgent string) bool {
	return slices.ContainsFunc(botMarks, func(mark string) bool { return strings.Contains(userAgent, mark) })
}
