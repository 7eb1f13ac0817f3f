package proxymode

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"example.com/cidrplan/internal/phrase"
)

// ErrInvalidVersion is wrapped by the error for text that is not a Kubernetes
// version.
var ErrInvalidVersion = errors.New("invalid Kubernetes version")

// A Version is a minor release of Kubernetes, such as 1.31. The zero Version
// means that the release is unknown.
type Version struct{ Major, Minor int }

// ParseVersion reads a version as kubectl, nodes and vendors write it: "1.31",
// "v1.31.4", "1.31+", "v1.31.4+k3s1" or "v1.31.4-eks-2d5f260". Whatever follows
// the minor number is dropped. Its errors wrap [ErrInvalidVersion].
func ParseVersion(s string) (Version, error) {
	text := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s)), "v")
	major, minor, rest, ok := cutMajorMinor(text)
	if !ok || major == 0 || (rest != "" && !strings.ContainsAny(rest[:1], ".+-_")) {
		return Version{}, fmt.Errorf("%w %s: write the major and minor numbers, as in 1.31 or v1.31.4", ErrInvalidVersion, phrase.Quote(s))
	}
	return Version{major, minor}, nil
}

// cutMajorMinor splits "5.15.0-91" into 5, 15 and ".0-91".
func cutMajorMinor(s string) (major, minor int, rest string, ok bool) {
	first, second, _ := strings.Cut(s, ".")
	rest = strings.TrimLeft(second, "0123456789")
	x, errMajor := strconv.ParseUint(first, 10, 16)
	y, errMinor := strconv.ParseUint(second[:len(second)-len(rest)], 10, 16)
	return int(x), int(y), rest, errMajor == nil && errMinor == nil
}

// IsZero reports whether v is the zero Version, an unknown release.
func (v Version) IsZero() bool { return v == Version{} }

// Compare returns -1, 0 or +1 as v is older than, the same as or newer than o.
// The zero Version sorts before every release.
func (v Version) Compare(o Version) int {
	return cmp.Or(cmp.Compare(v.Major, o.Major), cmp.Compare(v.Minor, o.Minor))
}

// String returns v in the form "1.31", or "unknown" for the zero Version.
func (v Version) String() string {
	if v.IsZero() {
		return "unknown"
	}
	return strconv.Itoa(v.Major) + "." + strconv.Itoa(v.Minor)
}

// MarshalText implements [encoding.TextMarshaler]. The zero Version is empty.
func (v Version) MarshalText() ([]byte, error) {
	if v.IsZero() {
		return []byte{}, nil
	}
	return []byte(v.String()), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler] with [ParseVersion].
// Empty text gives the zero Version. On error v is left as it was.
func (v *Version) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*v = Version{}
		return nil
	}
	parsed, err := ParseVersion(string(text))
	if err != nil {
		return err
	}
	*v = parsed
	return nil
}
