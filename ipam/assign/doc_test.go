package assign_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestThePackageCommentShowsTheReconcileFunctionThatIsRun(t *testing.T) {
	words := func(name string) string {
		source, err := os.ReadFile(name)
		require.NoError(t, err)
		return strings.Join(strings.Fields(strings.ReplaceAll(string(source), "//", "")), " ")
	}
	shown := regexp.MustCompile(`func \(c \*controller\).*c\.write\(svc, next\)\) }`).FindString(words("doc.go"))
	require.NotEmpty(t, shown)
	require.Contains(t, words("example_controller_test.go"), shown)
}
