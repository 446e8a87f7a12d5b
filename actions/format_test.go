package actions

import (
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/runbooks"
)

// The files are as an agent left them in the middle of a recover, with a scale in
// force. They stand for what users have stored, so they must never be made anew.
func TestJournalOfVersion1IsTakenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		replicas := Setting{Control: runbooks.Scale, Service: "app"}
		w := wreck{
			at: time.Now().Add(6 * time.Second), files: map[string][]byte{}, values: map[Setting]string{replicas: "4"}, servers: newFakeLever().servers,
			holds: map[Setting]Hold{appDrop: {ID: "recover1-1", Owner: "oncall", Reason: "overload", Amount: 75, Expires: 946686600, Deadline: 946686900}},
		}
		w.servers[0].Weight, w.servers[1].Weight, w.servers[2].Weight = 25, 100, 100
		stored := os.DirFS("testdata/journal-v1")
		if err := fs.WalkDir(stored, ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				w.files["/"+path], err = fs.ReadFile(stored, path)
			}
			return err
		}); err != nil {
			t.Fatal(err)
		}
		b := w.revive(t)
		defer b.close()
		wantEnd(t, b, "recover1", wire.Done, "s1 s2", "1 1 1")
		wantDropping(t, b.levers["lb"], 0)
		active := b.active()
		if len(active) != 1 || !strings.HasPrefix(b.story(), "00:00:00 "+active[0].ID+" app to 4 started") {
			t.Fatalf("active lists %+v after:\n%s", active, b.story())
		}
		if _, err := b.runner.Undo(t.Context(), b.caller(), active[0].ID, "", "key"); err != nil || b.levers["lb"].values[replicas] != "2" {
			t.Errorf("undo left %v, %v", b.levers["lb"].values, err)
		}
	})
}
