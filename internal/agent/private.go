package agent

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/spillway-console/spillway/actions"
	"github.com/spillway-console/spillway/internal/wire"
)

// linger is how long an idle private agent waits for another call.
const linger = 3 * time.Second

type private struct {
	ctx    context.Context
	stop   context.CancelFunc
	world  world
	runner *actions.Runner

	mu        sync.Mutex
	callers   int
	lastHeard time.Time
	conversed sync.WaitGroup
}

// ServePrivate is the private agent of a state folder. It returns at once if the
// folder has one, and otherwise when nothing is in force or being watched.
func ServePrivate(ctx context.Context, folder string) error {
	dir := stateDir(folder)
	lock, err := dir.lock()
	if lock == nil {
		return err
	}
	defer lock.Close()
	held, err := os.Stat(lock.Path())
	if err != nil {
		return err
	}
	built()
	listener, err := dir.listen()
	if err != nil {
		return err
	}

	p := &private{lastHeard: time.Now()}
	p.ctx, p.stop = context.WithCancel(ctx)
	p.world = newWorld(p.ctx)
	p.runner = actions.NewRunner(p.ctx, actions.OpenJournal(folder), actions.NewLevers(openLever), p.world)
	server := &http.Server{Handler: p, ReadHeaderTimeout: 10 * time.Second}
	go server.Serve(listener) //nolint:errcheck // it ends with Close, below
	for p.ctx.Err() == nil {
		select {
		case <-p.ctx.Done():
		case <-time.After(linger / 6):
		}
		// Once its folder is deleted, another agent could start beside this one.
		now, err := os.Stat(lock.Path())
		p.stopIfIdle(err != nil || !os.SameFile(held, now))
	}
	err = server.Close()
	p.conversed.Wait()
	p.runner.Wait()
	return err
}

func (d stateDir) listen() (listener *net.UnixListener, err error) {
	err = d.withSocket(func(path string) error {
		_ = os.Remove(path) // the last agent's
		if listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path}); err != nil {
			return err
		}
		listener.SetUnlinkOnClose(false)
		return os.Chmod(path, 0o600)
	})
	return listener, err
}

func (p *private) stopIfIdle(regardless bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if regardless || p.callers == 0 && time.Since(p.lastHeard) > linger && p.runner.Idle() && p.world.idle() {
		p.stop()
	}
}

// attend counts a caller in or out. It reports false if the agent is stopping.
func (p *private) attend(callers int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if callers > 0 && p.ctx.Err() != nil {
		return false
	}
	p.callers, p.lastHeard = p.callers+callers, time.Now()
	p.conversed.Add(callers)
	return true
}

func (p *private) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !p.attend(1) {
		http.Error(w, "stopping", http.StatusServiceUnavailable)
		return
	}
	defer p.attend(-1)
	converse(p.ctx, w, r, p.answer)
}

func (p *private) answer(call wire.Call) (reply wire.Reply, err error) {
	if call.Method == wire.MethodYield {
		p.stop()
		return reply, nil
	}
	if call.Local == nil || len(call.Local.Environments) == 0 {
		return reply, errors.New("the call names no environment; run the same version of spillway at both ends")
	}
	caller := actions.Caller{Name: call.Local.Owner, Astray: call.Local.Astray}
	for _, env := range call.Local.Environments {
		caller.Environments = append(caller.Environments, env.WithSecrets())
	}
	// A read-only caller must not be the cause of any write, even one that is due.
	if !actions.AllReadOnly(caller.Environments) {
		p.runner.Resume()
	}
	if call.Method != wire.MethodTakeUp {
		reply.Run, err = act(p.ctx, p.runner, caller, call.Local.Runbook, call)
	}
	return reply, err
}
