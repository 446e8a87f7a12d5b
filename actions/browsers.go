package actions

import (
	"regexp"
	"slices"
	"strings"
)

var version = regexp.MustCompile(`\d+`)

// sentByBrowsers reports whether text is part of a common browser's user agent,
// in any version.
func sentByBrowsers(text string) bool {
	blur := func(s string) string { return version.ReplaceAllString(strings.ToLower(s), "0") }
	text = blur(text)
	for _, platform := range browserPlatforms {
		if slices.ContainsFunc(browserEngines, func(engine string) bool {
			return strings.Contains(blur("Mozilla/5.0 ("+platform+engine), text)
		}) {
			return true
		}
	}
	return false
}

var browserPlatforms = []string{
	"Windows NT 10.0; Win64; x64", "Windows NT 10.0; WOW64", "Windows NT 10.0",
	"Macintosh; Intel Mac OS X 10_15_7", "Macintosh; Intel Mac OS X 10.15",
	"X11; Linux x86_64", "X11; Ubuntu; Linux x86_64", "X11; Fedora; Linux x86_64", "X11; Linux aarch64", "X11; CrOS x86_64 14541.0.0",
	"Linux; Android 10; K", "Linux; Android 14; SM-S918B", "Linux; Android 14; Pixel 8", "Linux; Android 14; Pixel 8; wv", "Android 14; Mobile",
	"iPhone; CPU iPhone OS 18_1_1 like Mac OS X", "iPhone; CPU iPhone OS 18_1 like Mac OS X", "iPad; CPU OS 18_1 like Mac OS X",
}

const webKit = ") AppleWebKit/537.36 (KHTML, like Gecko) "

var browserEngines = []string{
	"; rv:133.0) Gecko/20100101 Firefox/133.0",
	"; rv:133.0) Gecko/133.0 Firefox/133.0",
	webKit + "Chrome/131.0.0.0 Safari/537.36 Edg/131.0.0.0",
	webKit + "Chrome/131.0.0.0 Safari/537.36 OPR/116.0.0.0",
	webKit + "Chrome/131.0.0.0 Mobile Safari/537.36 EdgA/131.0.0.0",
	webKit + "Version/4.0 Chrome/131.0.0.0 Mobile Safari/537.36",
	webKit + "SamsungBrowser/27.0 Chrome/125.0.0.0 Mobile Safari/537.36",
	") AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.1 Safari/605.1.15",
	") AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.1.1 Safari/605.1.15",
	") AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.1 Mobile/15E148 Safari/604.1",
	") AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.1.1 Mobile/15E148 Safari/604.1",
	") AppleWebKit/605.1.15 (KHTML, like Gecko) CriOS/131.0.6778.73 Mobile/15E148 Safari/604.1",
	") AppleWebKit/605.1.15 (KHTML, like Gecko) FxiOS/133.0 Mobile/15E148 Safari/605.1.15",
}
