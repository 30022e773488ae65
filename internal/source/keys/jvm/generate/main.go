// Command generate compiles the Java agent in agent/ to agent.jar. With the
// javac of JDK 17, the same source always gives the same bytes.
package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
)

const sourcePackage = "kafkatap.agent"

func main() {
	jar, err := build("agent")
	if err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile("agent.jar", jar, 0o644); err != nil {
		log.Fatal(err)
	}
}

func build(sourceDir string) ([]byte, error) {
	work, err := os.MkdirTemp("", "kafkatap-agent-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)
	name, sources, err := copyVersioned(sourceDir, work)
	if err != nil {
		return nil, err
	}
	flags := []string{"--release", "8", "-Xlint:all", "-Werror", "-g:none", "-d", work}
	out, err := exec.Command("javac", append(flags, sources...)...).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("javac: %w\n%s", err, out)
	}
	return pack(os.DirFS(work), name)
}

// copyVersioned copies the sources into a package that is named by their hash.
func copyVersioned(from, to string) (name string, copies []string, err error) {
	paths, err := filepath.Glob(filepath.Join(from, "*.java"))
	if err != nil {
		return "", nil, err
	}
	texts := make([]string, len(paths))
	for i, source := range paths {
		text, err := os.ReadFile(source)
		if err != nil {
			return "", nil, err
		}
		texts[i] = string(text)
	}
	sum := sha256.Sum256([]byte(strings.Join(texts, "")))
	name = fmt.Sprintf("%s.v%x", sourcePackage, sum[:4])
	for i, source := range paths {
		copies = append(copies, filepath.Join(to, filepath.Base(source)))
		text := strings.Replace(texts[i], sourcePackage, name, 1)
		if err := os.WriteFile(copies[i], []byte(text), 0o600); err != nil {
			return "", nil, err
		}
	}
	return name, copies, nil
}

// pack stores the files without times or compression, which could vary.
func pack(compiled fs.FS, name string) ([]byte, error) {
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	add := func(path string, content []byte) error {
		file, err := archive.CreateHeader(&zip.FileHeader{Name: path, Method: zip.Store})
		if err == nil {
			_, err = file.Write(content)
		}
		return err
	}
	manifest := "Manifest-Version: 1.0\nAgent-Class: " + name + ".Agent\nCan-Retransform-Classes: true\n"
	if err := add("META-INF/MANIFEST.MF", []byte(manifest)); err != nil {
		return nil, err
	}
	classes, err := fs.Glob(compiled, path.Join(strings.ReplaceAll(name, ".", "/"), "*.class"))
	if err != nil {
		return nil, err
	}
	for _, class := range classes {
		content, err := fs.ReadFile(compiled, class)
		if err != nil {
			return nil, err
		}
		if err := add(class, content); err != nil {
			return nil, err
		}
	}
	err = archive.Close()
	return jar.Bytes(), err
}
