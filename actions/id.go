package actions

import (
	"math/rand/v2"
	"regexp"
)

// NewID returns a run's ID: short enough to read out, with no look-alike
// characters, and no vowels to make a word.
func NewID() string {
	const letters = "23456789bcdfghjkmnpqrstvwxz"
	id := make([]byte, 8)
	for i := range id {
		id[i] = letters[rand.IntN(len(letters))]
	}
	return string(id)
}

var validID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// ValidID reports whether an ID is safe in a file's name and in a target's entry.
func ValidID(id string) bool { return validID.MatchString(id) }
