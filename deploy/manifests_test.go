//go:build integration

// Kubernetes' types take long to compile, which is why this has the tag.

package deploy

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/yaml"
)

func TestManifestsDecodeStrictly(t *testing.T) {
	scheme := runtime.NewScheme()
	if err := apps.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	decoder := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()
	paths, _ := filepath.Glob("*.yaml")
	paths = slices.DeleteFunc(paths, func(path string) bool { return strings.HasPrefix(path, "alerts") })
	if len(paths) == 0 {
		t.Fatal("there are no manifests")
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if _, _, err := decoder.Decode([]byte(strings.Replace(string(text), "image:", "Image:", 1)), nil, nil); err == nil {
			t.Errorf("%s decodes with a misspelt field", path)
		}
		object, _, err := decoder.Decode(text, nil, nil)
		if err != nil {
			t.Errorf("%s: %v", path, err)
		}
		if app, ok := object.(*apps.Deployment); ok && !slices.ContainsFunc(app.Spec.Template.Spec.InitContainers, isNativeSidecar) {
			t.Errorf("%s has no native sidecar with a startup probe", path)
		}
	}
}

func TestTheDebugProfileDecodesStrictly(t *testing.T) {
	text, err := os.ReadFile("debug-attach.json")
	if err != nil {
		t.Fatal(err)
	}
	var container core.Container
	if err := yaml.UnmarshalStrict(text, &container); err != nil || container.SecurityContext == nil {
		t.Errorf("%v: %+v", err, container)
	}
}

func isNativeSidecar(c core.Container) bool {
	return c.RestartPolicy != nil && *c.RestartPolicy == core.ContainerRestartPolicyAlways &&
		c.StartupProbe != nil && slices.Contains(c.Args, "--http=:"+c.StartupProbe.HTTPGet.Port.String())
}
