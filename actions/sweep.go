package actions

import (
	"log"
	"time"

	"github.com/spillway-console/spillway/internal/wire"
)

// dead returns the overrides of the same control that nobody lifted and that the
// target has ended by itself. Such an entry still hides a wider one that is live.
func (s State) dead(beside Setting) map[Setting]Hold {
	dead := map[Setting]Hold{}
	if beside.Match == "" {
		return dead
	}
	now := time.Now().Unix()
	for setting, hold := range s.Holds {
		if setting.Control == beside.Control && setting != beside && hold.ID != "" && !s.live(&hold) && hold.Deadline <= now {
			dead[setting] = hold
		}
	}
	return dead
}

func (t *tender) sweep(r reading) {
	for setting, hold := range r.state.dead(t.change.Setting) {
		type sweeping struct {
			Setting
			Hold
			process string
		}
		if _, begun := t.lever.swept.LoadOrStore(sweeping{setting, hold, r.state.Process}, true); begun {
			continue
		}
		entry := adopted(t.Env, setting, hold).entry(wire.OutcomeSwept, "deleted from "+r.name+" long after its expiry")
		t.unlocked(func() {
			err := t.runner.record(t.Env, entry)
			if err == nil {
				err = t.lever.set(t.runner.ctx, setting, &hold, nil)
			}
			if err != nil {
				t.lever.swept.Delete(sweeping{setting, hold, r.state.Process})
				log.Printf("expired entry %s was not deleted: %v", hold.ID, err)
			}
		})
	}
}
