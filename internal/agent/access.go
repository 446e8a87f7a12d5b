package agent

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/yamlfile"
)

// A Role is what an identity may do.
type Role string

// The roles.
const (
	Viewer   Role = "viewer"
	Operator Role = "operator"
)

// An identity is someone whom a deployed agent lets in. It is known by the hash
// of its token or, with none, by a client certificate with its name.
type identity struct {
	Name   string `yaml:"name"`
	Role   Role   `yaml:"role"`
	SHA256 string `yaml:"sha256,omitempty"`
}

type accessList struct {
	Version    int        `yaml:"version"`
	Identities []identity `yaml:"identities"`
}

const accessFile = "access.yaml"

var (
	validName = regexp.MustCompile(`^[\pL\pN][\pL\pN._@-]*$`)
	validHash = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

func (id identity) check() error {
	switch roles := []Role{Viewer, Operator}; {
	case !validName.MatchString(id.Name) || len(id.Name) > 64:
		return fmt.Errorf("%q cannot be a name; use up to 64 letters, digits, dots, dashes and @", id.Name)
	case !slices.Contains(roles, id.Role):
		return fmt.Errorf("%q is not a role; %s", id.Role, plain.Suggest(id.Role, roles))
	case id.SHA256 != "" && !validHash.MatchString(id.SHA256):
		return fmt.Errorf("the sha256 of %s is not 64 lower-case hex digits; make the token again with spillway agent grant", id.Name)
	}
	return nil
}

func readAccess(dir string) (accessList, error) {
	var list accessList
	file, err := yamlfile.Read(filepath.Join(dir, accessFile), &list)
	if err != nil {
		return accessList{}, err
	}
	for i, id := range list.Identities {
		if err := id.check(); err != nil {
			return accessList{}, file.Errorf(yamlfile.Path{"identities", i}, "%w", err)
		}
	}
	return list, nil
}

func hashOf(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

// A door says who a request is from. It reads the access list again whenever
// that changes, so that a revoked token stops working at once.
type door struct {
	// dir is empty for an agent that lets anyone on this machine view.
	dir string

	mu   sync.Mutex
	read os.FileInfo
	list accessList
}

func (d *door) identities() []identity {
	d.mu.Lock()
	defer d.mu.Unlock()
	now, err := os.Stat(filepath.Join(d.dir, accessFile))
	if err != nil {
		return nil
	}
	if !os.SameFile(now, d.read) || !now.ModTime().Equal(d.read.ModTime()) || now.Size() != d.read.Size() {
		if d.list, err = readAccess(d.dir); err != nil {
			log.Printf("nobody is let in until this is mended: %v", err)
		}
		d.read = now
	}
	return d.list.Identities
}

func (d *door) identify(r *http.Request) (identity, bool) {
	if d.dir == "" {
		return identity{Name: "anonymous", Role: Viewer}, true
	}
	token, hasToken := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	hash := []byte(hashOf(token))
	for _, id := range d.identities() {
		byToken := hasToken && subtle.ConstantTimeCompare([]byte(id.SHA256), hash) == 1
		byCertificate := !hasToken && id.SHA256 == "" && len(r.TLS.VerifiedChains) > 0 && r.TLS.VerifiedChains[0][0].Subject.CommonName == id.Name
		if byToken || byCertificate {
			return id, true
		}
	}
	return identity{}, false
}
