package yamlfile

import (
	"os"
	"path/filepath"
	"strings"
)

// List returns the paths of the YAML files in dir, if it exists, leaving out
// the hidden ones that editors and macOS put beside them.
func List(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var paths []string
	for _, entry := range entries {
		ext := strings.ToLower(filepath.Ext(entry.Name()))
		if (ext == ".yaml" || ext == ".yml") && !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
