package project

import (
	"io/fs"
	"os/exec"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func read(t *testing.T, name string) string {
	text, err := fs.ReadFile(root, name)
	require.NoError(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func pages(t *testing.T) []string {
	names, err := fs.Glob(root, "docs/*.md")
	require.NoError(t, err)
	return append(names, "README.md")
}

func unindented(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestEveryGoSnippetIsCompiled(t *testing.T) {
	var code strings.Builder
	require.NoError(t, fs.WalkDir(root, ".", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".go") {
			code.WriteString(unindented(read(t, name)))
		}
		return err
	}))
	count := 0
	for _, page := range pages(t) {
		for _, snippet := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read(t, page), -1) {
			compiled := strings.Contains(code.String(), unindented(snippet[1]))
			assert.True(t, compiled, "%s has a snippet that is in no Go file:\n%s", page, snippet[1])
			count++
		}
	}
	assert.Positive(t, count)
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)[)#]`).FindAllStringSubmatch(read(t, page), -1) {
			_, err := fs.Stat(root, path.Join(path.Dir(page), link[1]))
			require.NoError(t, err, page)
		}
		if page != "README.md" {
			assert.Contains(t, read(t, "README.md"), "("+page+")")
		}
	}
}

func TestFirstCommandPrintsWhatTheManualShows(t *testing.T) {
	line := regexp.MustCompile(`(?m)^go run .*$`).FindString(read(t, "README.md"))
	require.NotEmpty(t, line)
	command := exec.Command("go", strings.Fields(line)[1:]...)
	command.Dir = "../.."
	output, err := command.Output()
	require.NoError(t, err)
	require.Contains(t, string(output), "gets")
	assert.Contains(t, read(t, "docs/command.md"), string(output))
}

func TestCheckPrintsWhatTheReadmeShows(t *testing.T) {
	command := exec.Command("go", "run", "../..", "check", "--strict", ".")
	command.Dir = "../../examples/cidrplan/testdata/stale-proxy"
	output, err := command.Output()
	require.Error(t, err, "it finds an error")
	require.NotEmpty(t, output)
	assert.Contains(t, read(t, "README.md"), "$ cidrplan check --strict .\n"+string(output)+"```")
}
