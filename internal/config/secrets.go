package config

import "slices"

// WithoutSecrets returns the environment as it may be stored: with no
// credentials in its URLs. Its JSON form leaves out the other secrets.
func (e Environment) WithoutSecrets() Environment {
	e.Sources = slices.Clone(e.Sources)
	for i := range e.Sources {
		e.Sources[i] = e.Sources[i].WithoutSecrets()
	}
	return e
}

// WithoutSecrets returns the source with no credentials in its URL.
func (s Source) WithoutSecrets() Source {
	*s.given()[0].address = s.Label()
	return s
}

// WithSecrets gives the sources of a decoded environment the logins that its
// config file has for them now. A source that is not in the file gets none.
func (e Environment) WithSecrets() Environment {
	cfg, err := readFile(e.File)
	if err != nil {
		return e
	}
	configured, _ := Find(cfg.Environments, e.Name)
	e.Sources = slices.Clone(e.Sources)
	for i, source := range e.Sources {
		at := slices.IndexFunc(configured.Sources, func(s Source) bool {
			return s.Kind() == source.Kind() && s.Label() == source.Label()
		})
		if at >= 0 {
			e.Sources[i].HTTP = configured.Sources[at].HTTP
			*e.Sources[i].given()[0].address = configured.Sources[at].Address()
			configured.Sources = slices.Delete(configured.Sources, at, at+1)
		}
	}
	return e
}
