package conventions

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"testing"
)

var repository = os.DirFS("../../..")

// filesEndingIn lists the repository's own files with an extension.
func filesEndingIn(t *testing.T, extension string) (names []string) {
	t.Helper()
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "dist", "node_modules"}, entry.Name()):
			return fs.SkipDir
		case path.Ext(name) == extension:
			names = append(names, name)
		}
		return nil
	})
	if err != nil || len(names) == 0 {
		t.Fatalf("found no %s file: %v", extension, err)
	}
	return names
}

func read(t *testing.T, name string) string {
	t.Helper()
	content, err := fs.ReadFile(repository, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
