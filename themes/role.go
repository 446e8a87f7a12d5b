// Package themes holds the console's colour roles, the theme format and the
// built-in themes.
package themes

// A Role is what a piece of text is for. Screens name roles, never colours.
type Role uint8

// The roles.
const (
	Text Role = iota
	Muted
	Border
	Title
	Accent
	OK
	Degraded
	Critical
	Unknown
	Action
	Chart
	Selected
	Tab
	Badge
	Alarm
	InForce
	Caret
	roleCount
)

// roleNames are the roles as theme files spell them.
var roleNames = []string{
	Text: "text", Muted: "muted", Border: "border", Title: "title", Accent: "accent",
	OK: "ok", Degraded: "degraded", Critical: "critical", Unknown: "unknown",
	Action: "action", Chart: "chart", Selected: "selected", Tab: "tab",
	Badge: "badge", Alarm: "alarm", InForce: "in_force", Caret: "caret",
}

// A Palette holds the escape sequence that starts each role; it is empty for plain text.
type Palette [roleCount]string

// A Backdrop is what is known of the terminal.
type Backdrop uint8

// The backdrops. Undetected also stands for a terminal with only 16 colours.
const (
	Undetected Backdrop = iota
	Dark
	Light
	Colourless
)
