// Package cidr reads addresses and ranges as operators write them.
package cidr

import (
	"fmt"
	"net/netip"
	"strings"
)

// A Range is an address or a CIDR range. An IPv4-mapped one is held as IPv4.
type Range struct{ netip.Prefix }

var mappedIPv4 = netip.MustParsePrefix("::ffff:0:0/96")

// Parse reads 203.0.113.7, 203.0.113.0/24 and their IPv6 forms.
func Parse(text string) (Range, error) {
	prefix, err := netip.ParsePrefix(text)
	if addr, addrErr := netip.ParseAddr(text); addrErr == nil && !strings.Contains(text, "%") {
		prefix, err = addr.Prefix(addr.BitLen())
	}
	if err != nil {
		return Range{}, fmt.Errorf("%q is not an address or a range; write it as 203.0.113.7 or 203.0.113.0/24", text)
	}
	if prefix.Addr().Is4In6() && prefix.Bits() >= mappedIPv4.Bits() {
		prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-mappedIPv4.Bits())
	}
	return Range{prefix.Masked()}, nil
}

// CoversIPv4 reports whether r is an IPv6 range that holds every IPv4-mapped address.
func (r Range) CoversIPv4() bool { return r.Prefix.Overlaps(mappedIPv4) }

// Overlaps reports whether some address is in both ranges.
func (r Range) Overlaps(other Range) bool {
	return r.Prefix.Overlaps(other.Prefix) ||
		r.CoversIPv4() && other.Addr().Is4() || other.CoversIPv4() && r.Addr().Is4()
}

// String leaves the prefix length off a single address.
func (r Range) String() string {
	if r.IsSingleIP() {
		return r.Addr().String()
	}
	return r.Prefix.String()
}

// UnmarshalText reads what Parse does.
func (r *Range) UnmarshalText(text []byte) (err error) {
	*r, err = Parse(string(text))
	return err
}
