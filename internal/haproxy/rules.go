package haproxy

import "strings"

// The map files that the rules read, by base name.
const (
	BlockIPMap   = "block_ip.map"
	BlockUAMap   = "block_ua.map"
	BlockPathMap = "block_path.map"
	ThrottleMap  = "throttle.map"
	LeversMap    = "levers.map"
)

// Maps lists every map file.
var Maps = []string{BlockIPMap, BlockUAMap, BlockPathMap, ThrottleMap, LeversMap}

// Rules are the lines of haproxy.cfg that give spillway its levers, by where they go.
type Rules struct {
	Frontend, Backend []string
	// Sections stand by themselves.
	Sections []string
}

// RulesFor returns the lines that use the given map files, kept in dir, and
// those that track the top talkers if asked.
func RulesFor(dir string, maps []string, talkers bool) Rules {
	var rules Rules
	if talkers {
		rules.Frontend = []string{
			"stick-table type ipv6 size 100k expire 1m store http_req_rate(10s),http_err_rate(10s),conn_cur",
			"http-request track-sc0 src",
		}
	}
	if len(maps) > 0 {
		rules.Frontend = append(rules.Frontend, "http-request set-var(txn.now) date")
	}
	for _, name := range maps {
		lines := mapRules[name]
		expand := strings.NewReplacer("MAP", dir+"/"+name, "LIVE", "field(1,|),sub(txn.now) gt 0")
		for _, line := range lines.Frontend {
			rules.Frontend = append(rules.Frontend, expand.Replace(line))
		}
		for _, line := range lines.Backend {
			rules.Backend = append(rules.Backend, expand.Replace(line))
		}
		rules.Sections = append(rules.Sections, lines.Sections...)
	}
	return rules
}

// In these, MAP stands for the file and LIVE for the test that an entry's
// deadline has not passed.
var mapRules = map[string]Rules{
	BlockIPMap:   {Frontend: []string{"http-request deny deny_status 403 if { src,map_ip(MAP),LIVE }"}},
	BlockUAMap:   {Frontend: []string{"http-request deny deny_status 403 if { req.fhdr(user-agent),map_sub(MAP),LIVE }"}},
	BlockPathMap: {Frontend: []string{"http-request deny deny_status 403 if { path,map_beg(MAP),LIVE }"}},
	ThrottleMap: {
		Frontend: []string{
			"http-request set-var(txn.throttle) path,map_beg(MAP)",
			"http-request set-var(txn.rate) var(txn.throttle),field(4,|) if { var(txn.throttle),LIVE }",
			"http-request deny deny_status 429 hdr Retry-After 1 if { var(txn.throttle),field(3,|),table_http_req_rate(throttles),sub(txn.rate) ge 0 }",
			"http-request track-sc1 var(txn.throttle),field(3,|) table throttles",
		},
		Sections: []string{"backend throttles", "  stick-table type string size 1k expire 1m store http_req_rate(1s)"},
	},
	LeversMap: {Backend: []string{
		"acl exempt path /healthz",
		"http-request set-var(txn.drop) be_name,concat(/drop),map_str(MAP)",
		"http-request set-var(txn.drop_pct) var(txn.drop),field(4,|) if { var(txn.drop),LIVE }",
		"http-request deny deny_status 503 hdr Retry-After 5 if !exempt { rand(100),sub(txn.drop_pct) lt 0 }",
		"http-request deny deny_status 429 hdr Retry-After 30 if { req.hdr(x-class) -m str batch } { be_name,concat(/stop-batch),map_str(MAP),LIVE }",
		"http-request del-header X-Degraded",
		"http-request set-header X-Degraded 1 if { be_name,concat(/degrade),map_str(MAP),LIVE }",
	}},
}
