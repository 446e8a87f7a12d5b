package plain

import (
	"fmt"
	"time"
)

// Duration writes an age or a time left as an operator says it: 41s, 24m, 2h5m, 3d.
func Duration(d time.Duration) string {
	d = max(d, 0).Round(time.Second)
	const day = 24 * time.Hour
	switch {
	case d < 2*time.Minute && d != time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < 2*day:
		d = d.Round(time.Minute)
		hours, minutes := d/time.Hour, d%time.Hour/time.Minute
		if hours == 0 {
			return fmt.Sprintf("%dm", minutes)
		}
		if minutes == 0 {
			return fmt.Sprintf("%dh", hours)
		}
		return fmt.Sprintf("%dh%dm", hours, minutes)
	}
	return fmt.Sprintf("%dd", d/day)
}
