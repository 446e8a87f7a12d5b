package agent

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2/maybe"
	"go.yaml.in/yaml/v3"

	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/internal/yamlfile"
)

// Init fills an agent's folder: a certificate for this machine and hosts, and a
// token for each role. It replaces nothing.
func Init(dir string, hosts []string) error {
	for _, name := range []string{accessFile, CertificateFile, keyFile} {
		if _, err := os.Lstat(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
			return wire.Usagef("%s already has %s; add a token with spillway agent grant, or give another folder", dir, name)
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("%w; give a folder that you may write to", err)
	}
	if err := errors.Join(makeCertificate(dir, hosts), (accessList{}).write(dir)); err != nil {
		return err
	}
	return errors.Join(Grant(dir, string(Operator), Operator, false), Grant(dir, string(Viewer), Viewer, false))
}

// TokenFile is where Grant leaves a token, to be handed over. The agent never reads it.
func TokenFile(dir, name string) string { return filepath.Join(dir, name+".token") }

// Grant lets an identity in, by a new token or else by a client certificate of that name.
func Grant(dir, name string, role Role, byCertificate bool) error {
	list, err := readAccess(dir)
	if err != nil {
		return wire.Usagef("%w", err)
	}
	id := identity{Name: name, Role: role}
	if err := id.check(); err != nil {
		return wire.Usagef("%w", err)
	}
	if slices.Contains(list.names(), name) {
		return wire.Usagef("%s already has access; revoke it first, or choose another name", name)
	}
	if !byCertificate {
		token := "spillway_" + rand.Text()
		if err := maybe.WriteFile(TokenFile(dir, name), []byte(token+"\n"), 0o600); err != nil {
			return err
		}
		id.SHA256 = hashOf(token)
	}
	list.Identities = append(list.Identities, id)
	return list.write(dir)
}

// Revoke shuts an identity out, from its open connections too.
func Revoke(dir, name string) error {
	list, err := readAccess(dir)
	if err != nil {
		return wire.Usagef("%w", err)
	}
	if !slices.Contains(list.names(), name) {
		return wire.NotFoundf("%q has no access to revoke; %s", name, plain.Suggest(name, list.names()))
	}
	list.Identities = slices.DeleteFunc(list.Identities, func(id identity) bool { return id.Name == name })
	_ = os.Remove(TokenFile(dir, name)) // it has most likely been handed over
	return list.write(dir)
}

func (l accessList) names() []string {
	names := make([]string, len(l.Identities))
	for i, id := range l.Identities {
		names[i] = id.Name
	}
	return names
}

func (l accessList) write(dir string) error {
	l.Version = yamlfile.Version
	text, err := yaml.Marshal(l)
	if err != nil {
		return err
	}
	return maybe.WriteFile(filepath.Join(dir, accessFile), text, 0o600)
}
