package txn

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// ParseTime reads a time as an operator types it, or how long ago it was.
func ParseTime(text string) (time.Time, error) {
	now := time.Now()
	if days, err := strconv.Atoi(strings.TrimSuffix(text, "d")); err == nil && days > 0 && days < 1e5 && strings.HasSuffix(text, "d") {
		return now.AddDate(0, 0, -days), nil
	}
	if ago, err := time.ParseDuration(text); err == nil {
		return now.Add(-ago.Abs()), nil
	}
	text = strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return at, nil
		}
		if at, err := time.ParseInLocation(layout, now.Format("2006-01-02T")+text, time.Local); err == nil {
			if at.After(now) { // 23:50, said just after midnight
				at = at.AddDate(0, 0, -1)
			}
			return at, nil
		}
	}
	return time.Time{}, errors.New("give how long ago, such as 15m or 2d, or a time, such as 14:00 or 2026-03-20T14:00:00Z")
}
