package ui

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/themes"
	"github.com/spillway-console/spillway/ui/widget"
)

func text(s string) widget.Line  { return widget.Text(themes.Text, s) }
func muted(s string) widget.Line { return widget.Text(themes.Muted, s) }
func title(s string) widget.Line { return widget.Text(themes.Title, s) }

func dotted(lines ...widget.Line) widget.Line { return widget.Separated(muted(" · "), lines...) }

// amount writes a figure in five cells or so. One that is not zero never reads as 0.
func amount(n float64) string {
	size := math.Abs(n)
	switch {
	case size > 0 && size < 0.05:
		return "<0.1"
	case size >= 999.5e12:
		return strconv.FormatFloat(n, 'e', 0, 64)
	}
	for _, unit := range []string{"", "k", "M", "G"} {
		if math.Abs(n) < 999.5 {
			return twoFigures(n) + unit
		}
		n /= 1000
	}
	return twoFigures(n) + "T"
}

func twoFigures(n float64) string {
	if math.Abs(n) >= 9.95 {
		return strconv.FormatFloat(n, 'f', 0, 64)
	}
	return strings.TrimSuffix(strconv.FormatFloat(n, 'f', 1, 64), ".0")
}

// count is exact for as long as it fits, so that 1990/2000 does not look full.
func count(n float64) string {
	if math.Abs(n) < 1e5 && n == math.Trunc(n) {
		return strconv.Itoa(int(n))
	}
	return amount(n)
}

func perSecond(n float64) string {
	if n == 0 {
		return "0"
	}
	return amount(n) + "/s"
}

func growth(n float64) string {
	switch {
	case n > 0:
		return "↑ " + perSecond(n)
	case n < 0:
		return "↓ " + perSecond(-n)
	}
	return "0"
}

// percent says 100% only of the whole.
func percent(ratio float64) string {
	if ratio >= 0.995 && ratio < 1 {
		return ">99%"
	}
	return amount(100*ratio) + "%"
}

func seconds(n float64) string {
	switch {
	case n < 0.9995:
		return amount(1000*n) + "ms"
	case n < 100:
		return amount(n) + "s"
	}
	return plain.Duration(time.Duration(min(n, 1e9) * float64(time.Second)))
}

func serviceName(key fleet.ServiceKey) string {
	if key.Namespace != "" {
		return key.Namespace + "/" + key.Service
	}
	return key.Service
}

// rowName is a row's or a service's whole name: "payments pool db".
func rowName(key fleet.Key) string {
	return strings.TrimSpace(serviceName(key.ServiceKey) + " " + string(key.Kind) + " " + key.Name)
}

// words joins the parts that are not empty.
func words(parts ...string) string {
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}
