package packs

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestEveryBuiltInPackIsListedWithAllThatItReads(t *testing.T) {
	files, _ := builtInFiles.ReadDir(".")
	if len(files) != len(builtIn) {
		t.Errorf("%d files, but %d packs are listed", len(files), len(builtIn))
	}
	for _, p := range builtIn {
		for metric := range p.Rules().metrics() {
			if !p.mayRead(metric) {
				t.Errorf("%s reads %s, which none of its prefixes covers", p.Name, metric)
			}
		}
	}
}

func TestABrokenPackLeavesTheBuiltInOneInPlace(t *testing.T) {
	for text, stays := range map[string]bool{"rows: []": false, "rows: [": true} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "kafka.yaml"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		set := Load(dir)
		if read, _ := set.Reads("kafka_consumergroup_lag"); read != stays || (len(set.Problems()) == 1) != stays {
			t.Errorf("with %q, lag is read: %v; problems: %v", text, read, set.Problems())
		}
	}
}

func TestOnlyPacksThatASourceShowsAreCompiled(t *testing.T) {
	never := &Pack{prefixes: []string{"kafka_"}, compiled: func() compiled { panic("compiled") }}
	set := Set{never, own("hikaricp", "hikaricp_")}
	rules := set.Recognised(map[string]bool{"hikaricp_connections_active": true, "up": true}, nil)
	if read, _ := set.Reads("up"); read || len(rules) != 1 || !slices.Contains(set[1].Rules(), rules[0]) {
		t.Errorf("up is read: %v; rules: %v", read, rules)
	}
}
