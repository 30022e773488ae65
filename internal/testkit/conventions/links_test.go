package conventions

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fencedCode = regexp.MustCompile("(?ms)^```.*?^```")
	code       = regexp.MustCompile("(?m)^    .*|`[^`\n]*`")
	link       = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlug  = regexp.MustCompile(`[^\pL\pN_ -]`)
	sourcePath = regexp.MustCompile("`((?:internal|decode|capture|proxy|cmd|deploy|docs|pcaps|\\.ci)/[\\w./-]*)`")
)

func TestLinksResolve(t *testing.T) {
	for _, name := range filesEndingIn(t, ".md") {
		prose := code.ReplaceAllString(fencedCode.ReplaceAllString(read(t, name), ""), "")
		for _, match := range link.FindAllStringSubmatch(prose, -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			if _, err := fs.Stat(repository, target); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, match[1])
			} else if anchor != "" && !slices.Contains(anchors(read(t, target)), anchor) {
				t.Errorf("%s links to %s, but that page has no such heading", name, match[1])
			}
		}
	}
}

func TestNamedPathsExist(t *testing.T) {
	for _, name := range filesEndingIn(t, ".md") {
		for _, match := range sourcePath.FindAllStringSubmatch(read(t, name), -1) {
			if _, err := fs.Stat(repository, path.Clean(match[1])); err != nil {
				t.Errorf("%s names %s, which does not exist", name, match[1])
			}
		}
	}
}

// anchors gives a page's headings as GitHub spells them in a link.
func anchors(page string) (slugs []string) {
	for _, match := range heading.FindAllStringSubmatch(fencedCode.ReplaceAllString(page, ""), -1) {
		words := notInSlug.ReplaceAllString(strings.ToLower(match[1]), "")
		slugs = append(slugs, strings.ReplaceAll(words, " ", "-"))
	}
	return slugs
}
