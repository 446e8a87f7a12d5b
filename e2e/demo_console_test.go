package e2e

import (
	"regexp"
	"syscall"
	"testing"

	"github.com/spillway-console/spillway/internal/testbed"
)

func TestDemoHintsLeadANewcomerToRecoveryAndToTheCause(t *testing.T) {
	t.Parallel()
	user, untouched := poisonedUser(t)
	term := user.Open(testbed.TerminalOptions{Width: 80, Height: 24}, "demo")
	term.Want(`▸payments +CRITICAL`, `checkout .*OPEN`, `HINT .*press r, pick degrade\.`)
	term.Press("r")
	term.Choose("degrade")
	term.Want(`service +payments`)
	term.Press(testbed.Enter)
	term.Want(`Preview: degrade payments`)
	term.Press("slow query", testbed.Enter, testbed.Right, testbed.Enter)
	term.Want(`in force on 3 of 3`)
	term.Press(testbed.Enter)
	term.Want(`payments +ok`, `IN FORCE +degrade payments`, `HINT +Recovered`)

	const follow = `type :txn (\w+)`
	id := regexp.MustCompile(follow).FindStringSubmatch(term.Want(follow))[1]
	term.Resize(200, 50)
	term.Press(":txn ", id, testbed.Enter)
	term.Want(`payments .*timed out.*FROM loyalty`, `edge .*POST /orders failed`)

	term.Signal(syscall.SIGHUP)
	term.WantExit(0)
	untouched()
}
