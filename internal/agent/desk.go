package agent

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"time"

	"github.com/spillway-console/spillway/actions"
	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/runbooks"
)

const callTimeout = time.Minute

// A Desk is where the console and the CLI ask for changes and learn what is in
// force. It reads levers and the journal itself, but only agents write to them.
type Desk struct {
	environments []config.Environment
	books        []runbooks.Runbook
	owner        string
	dir          stateDir
	journal      *actions.Journal
	levers       *actions.Levers
}

// NewDesk returns the current user's desk. It starts nothing.
func NewDesk(environments []config.Environment) (*Desk, error) {
	built()
	return &Desk{
		environments: environments,
		books:        Runbooks(),
		owner:        owner(),
		dir:          stateDir(config.StateDir()),
		journal:      actions.OpenJournal(config.StateDir()),
		levers:       actions.NewLevers(openLever),
	}, nil
}

// Runbooks loads the built-in runbooks and the user's own.
func Runbooks() []runbooks.Runbook { return runbooks.Load(filepath.Join(config.Dir(), "runbooks")) }

// owner is the person at the keyboard, also under sudo.
func owner() string {
	name := cmp.Or(os.Getenv("SUDO_USER"), os.Getenv("USER"))
	if name == "" {
		if current, err := user.Current(); err == nil {
			name = current.Username
		}
	}
	return plain.Line(fmt.Sprintf("%.64s", cmp.Or(name, fmt.Sprint("uid", os.Getuid()))))
}

// Runbooks lists the built-in runbooks and the user's own.
func (d *Desk) Runbooks() []runbooks.Runbook { return d.books }

// ReadOnly reports whether every change will be refused.
func (d *Desk) ReadOnly() bool { return actions.AllReadOnly(d.environments) }

func (d *Desk) call(ctx context.Context, call wire.Call) (wire.Run, error) {
	call.Key, call.Local = actions.NewID(), &wire.Local{Owner: d.owner, Environments: d.environments}
	if call.Method == wire.MethodPlan || call.Method == wire.MethodConfirm {
		book, err := runbooks.Find(d.books, call.Request.Runbook)
		if err == nil {
			_, err = book.Bind(call.Request.Arguments)
		}
		if err != nil {
			return wire.Run{}, wire.Usagef("%w", err)
		}
		call.Local.Runbook = book
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	reply, err := d.dir.call(ctx, call)
	return reply.Run, err
}

// Resume makes sure that an agent looks after any unfinished overrides, unless
// the desk is read-only.
func (d *Desk) Resume(ctx context.Context) error {
	if d.ReadOnly() || !d.journal.Unfinished() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	_, err := d.call(ctx, wire.Call{Method: wire.MethodResume})
	return err
}

// Survey says which runbooks work where, and who is calling the most.
func (d *Desk) Survey(ctx context.Context) wire.Survey {
	return actions.Survey(ctx, d.levers, d.environments, d.books)
}

// Plan returns a run that is planned or refused.
func (d *Desk) Plan(ctx context.Context, request wire.Request) (wire.Run, error) {
	return d.call(ctx, wire.Call{Method: wire.MethodPlan, ID: actions.NewID(), Request: request})
}

// Confirm applies a plan, if it is still what the request would give.
func (d *Desk) Confirm(ctx context.Context, request wire.Request, plan wire.Run) (wire.Run, error) {
	return d.call(ctx, wire.Call{Method: wire.MethodConfirm, ID: plan.ID, Hash: plan.Hash, Request: request})
}

// Undo takes an override back.
func (d *Desk) Undo(ctx context.Context, id, reason string) (wire.Run, error) {
	return d.call(ctx, wire.Call{Method: wire.MethodUndo, ID: id, Request: wire.Request{Reason: reason}})
}

// Extend moves an override's expiry later; by zero, for the usual lifetime.
func (d *Desk) Extend(ctx context.Context, id string, by time.Duration, reason string) (wire.Run, error) {
	return d.call(ctx, wire.Call{Method: wire.MethodExtend, ID: id, Request: wire.Request{For: by, Reason: reason}})
}

// Active lists what is in force, after making sure that an agent looks after it.
func (d *Desk) Active(ctx context.Context) wire.Active {
	err := d.Resume(ctx)
	active := actions.Active(ctx, d.journal, d.levers, d.environments, "")
	if err != nil {
		active.Silent = append(active.Silent, err.Error())
	}
	return active
}

// Audit returns what was done, oldest first. With an error it still returns all that it could read.
func (d *Desk) Audit(context.Context) ([]wire.AuditEntry, error) { return d.journal.Audit() }

// Parting says what an operator who quits now leaves in force, and in whose care.
func (d *Desk) Parting(active wire.Active) []string {
	var lines []string
	for _, o := range active.Overrides {
		if o.Mine && o.State != wire.NotInForce {
			lines = append(lines, plain.Line(fmt.Sprintf("  %s  %s %s, %s", o.ID, o.Runbook, o.Target, o.TimeLeft(time.Now()))))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	host, _ := os.Hostname()
	lines = append([]string{fmt.Sprintf("Still in force, in the care of the agent on %s:", host)}, lines...)
	return append(lines, fmt.Sprintf("If this machine sleeps, the target ends each %s after its expiry. To end them now: spillway undo --all", plain.Duration(actions.Grace)))
}
