//go:build !amd64

package txn

// skip returns the next range of offsets at which the needle may start.
func (n *needle) skip(text []byte, from int) (first, last int) { return n.skipPortably(text, from) }
