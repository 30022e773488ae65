package clientconfig

import (
	"os"
	"runtime"
	"slices"
	"testing"
)

func TestADamagedStoreWithoutAPasswordCostsLittle(t *testing.T) {
	for _, name := range []string{"trust.jks", "keytool.jks"} {
		whole, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for at := range whole {
			damaged := slices.Clone(whole)
			damaged[at] = 0x7f
			_, _ = readJKS(damaged, "", nil)
		}
		runtime.ReadMemStats(&after)
		if spent := after.TotalAlloc - before.TotalAlloc; spent > 1<<30 {
			t.Errorf("%s: %d bytes were allocated", name, spent)
		}
	}
}
