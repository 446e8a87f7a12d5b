package e2e

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"unicode"

	"github.com/spillway-console/spillway/internal/testbed"
)

// savedPools returns a user, and the flags for a saved scrape with a full pool and a calm one.
func savedPools(t *testing.T, full string) (*testbed.User, []string) {
	t.Parallel()
	u := testbed.NewUser(t, "oncall")
	var scrape strings.Builder
	for metric, values := range map[string][2]int{"active": {10, 2}, "max": {10, 10}, "pending": {7, 0}} {
		fmt.Fprintf(&scrape, "hikaricp_connections_%[1]s{pool=\"%[2]s\"} %[3]d\nhikaricp_connections_%[1]s{pool=\"calm\"} %[4]d\n", metric, full, values[0], values[1])
	}
	return u, []string{"--scrape", "payments=" + u.WriteFile("saved.prom", scrape.String()), "--view", "pools"}
}

const fullPool = `CRITICAL .*10/10 +7`

func TestConsoleSaysInOneLineWhyItCannotOpen(t *testing.T) {
	u, flags := savedPools(t, "db")
	u.WriteFile("config/spillway/themes/mine.yaml", "roles:\n  ok: {color: grene}\n")
	for want, args := range map[string][]string{
		"no source to read; give --prometheus": nil,
		"did you mean status?":                 {"stauts"},
		"needs a terminal":                     flags,
		"did you mean pools?":                  append(flags[:2:2], "--view", "pols"),
		"did you mean dark?":                   append(flags[:2:2], "--theme", "drak"),
		"mine.yaml:2:":                         append(flags[:2:2], "--theme", "mine"),
		"spillway status --json":               append(flags[:2:2], "--json"),
	} {
		if r := u.Run(args...).Want(2, want); r.Stdout != "" || strings.Count(r.Stderr, "\n") != 1 || strings.Contains(r.Stderr, "\x1b") {
			t.Errorf("want one plain line: %s", r)
		}
	}
}

func TestConsoleOpensOnLogsAlone(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t, "oncall")
	u.WriteFile("logs/payments.log", "2027-01-02T03:04:06.500Z ERROR req-12 no connection \x1b]0;gotcha\a\n")
	u.WriteFile("logs/checkout.log", `{"time":"2027-01-02T03:04:05Z","level":"info","msg":"order taken","id":"req-12"}`+"\n")
	term := u.Open(testbed.TerminalOptions{}, "--logs", "logs/checkout.log", "logs/payments.log") // as a shell expands logs/*.log
	term.Want(`Transactions · all services`)
	term.Press("t")
	term.Paste("req-12\n")
	term.Press(testbed.Enter)
	term.Want(`2 records`, `03:04:05.000 +checkout .*order taken.*\n▸03:04:06.500 +payments +\+1.5s +ERROR .*no connection`)
	term.Type(":txn req-1\r")
	term.Want(`Not found in 2 files`)
	term.Press("1")
	term.Want(`No source of metrics`)
	if strings.Contains(term.Output(), "\x1b]0;gotcha") {
		t.Error("a log line set the terminal's title")
	}
}

func TestConsoleColoursSuitTheTerminal(t *testing.T) {
	const darkRed, lightRed, anyColour = `38;5;203`, `38;5;160`, `\x1b\[([\d;]*;)?(3[0-8]|4[0-8]|9[0-7]|10[0-7])(;[\d;]*)?m`
	for name, c := range map[string]struct {
		options         testbed.TerminalOptions
		flags           []string
		sends, sendsNot string
	}{
		"dark":       {sends: darkRed, sendsNot: lightRed},
		"light":      {options: testbed.TerminalOptions{Light: true}, sends: lightRed, sendsNot: darkRed},
		"chosen":     {flags: []string{"--theme", "light"}, sends: lightRed, sendsNot: darkRed},
		"undetected": {options: testbed.TerminalOptions{Light: true, Mute: true}, sends: `\[31;1m|\[1;31m`, sendsNot: `38;[25];|[\[;](37|97)[;m]`},
		"16 colours": {options: testbed.TerminalOptions{Env: []string{"TERM=xterm"}}, sends: `[\[;]7m`, sendsNot: `38;[25];`},
		"NO_COLOR":   {options: testbed.TerminalOptions{Env: []string{"NO_COLOR=1"}}, sends: `[\[;]7m`, sendsNot: anyColour},
		"own theme":  {flags: []string{"--theme", "mine"}, sends: `38;5;201`, sendsNot: darkRed},
	} {
		t.Run(name, func(t *testing.T) {
			u, flags := savedPools(t, "db")
			u.WriteFile("config/spillway/themes/mine.yaml", "roles:\n  critical: {color: 201}\n")
			term := u.Open(c.options, append(flags, c.flags...)...)
			term.Want(`▸payments +db +` + fullPool)
			wantSent(t, term, c.sends)
			if found := regexp.MustCompile(c.sendsNot).FindString(term.Output()); found != "" {
				t.Errorf("it sent %q", found)
			}
		})
	}
}

func wantSent(t *testing.T, term *testbed.Terminal, pattern string) {
	t.Helper()
	testbed.Eventually(t, func() error {
		if sent := term.Output(); !regexp.MustCompile(pattern).MatchString(sent) {
			return fmt.Errorf("want %q in %q", pattern, sent)
		}
		return nil
	})
}

func TestConsoleSendsOnlyASCIIWhenAsked(t *testing.T) {
	u, flags := savedPools(t, "db")
	term := u.Open(testbed.TerminalOptions{}, append(flags, "--ascii")...)
	term.Want(`>payments +db +CRITICAL +######## +10/10`)
	term.Press("r")
	term.Want(`\+- Runbooks for payments -+\+`)
	if strings.ContainsFunc(term.Output(), func(r rune) bool { return r > unicode.MaxASCII }) {
		t.Errorf("it sent %+q", term.Output())
	}
}

func TestConsoleKeepsADialogThroughAnyResize(t *testing.T) {
	o, _ := withHAProxy(t)
	term := o.openConsole()
	term.Type(":run degrade service=app\r")
	term.Want(`Preview`)
	term.Type("half a reas")
	term.Want(`half a reas`)
	for _, size := range [][2]int{{0, 0}, {1, 1}, {20, 5}} {
		term.Resize(size[0], size[1])
	}
	term.Want(`Too small`)
	term.Resize(160, 45)
	term.Want(`Preview: degrade app`, `Reason +› half a reas`)
	term.Signal(syscall.SIGTERM)
	term.WantExit(0)
}

func TestConsoleShowsOddLabelsAsTextAndCopiesThem(t *testing.T) {
	u, flags := savedPools(t, "決済🔥\x1b]0;gotcha\a\x1b[2J")
	term := u.Open(testbed.TerminalOptions{}, flags...)
	term.Want(`決済🔥.\]0;gotcha..\[2J +` + fullPool)
	term.Paste("q")
	term.Press("c")
	term.Want(`OSC 52`, `payments pool 決済`)
	const osc52 = `\x1b\]52;c;([^\a]+)\a`
	wantSent(t, term, osc52)
	copied, _ := base64.StdEncoding.DecodeString(regexp.MustCompile(osc52).FindStringSubmatch(term.Output())[1])
	if !strings.Contains(string(copied), "10/10 in use") || strings.ContainsFunc(string(copied), unicode.IsControl) {
		t.Errorf("it copied %q", copied)
	}
	if strings.Contains(term.Output(), "\x1b]0;gotcha") {
		t.Error("a label set the terminal's title")
	}
	term.Press(testbed.CtrlC)
	term.WantExit(0)
}

func TestConsoleTakesTheMouse(t *testing.T) {
	u, flags := savedPools(t, "db")
	term := u.Open(testbed.TerminalOptions{}, flags...)
	term.Want(fullPool)
	wantSent(t, term, `\x1b\[\?1002h`)
	term.Click(4, 5)
	term.Want(`▸payments +calm`)
	term.Click(4, 5)
	term.Want(`payments pool calm · ok`, `hikaricp_connections_active`)
	term.Click(4, 1)
	term.Want(`1 service`)
}
