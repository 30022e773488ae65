package track

import (
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kversion"
)

type release struct {
	name     string
	versions *kversion.Versions
	apiCount int
}

// releases lists Kafka's releases, the oldest first.
var releases = sync.OnceValue(func() (all []release) {
	for _, name := range kversion.VersionStrings() {
		r := release{name: strings.TrimPrefix(name, "v"), versions: kversion.FromString(name)}
		r.versions.EachMaxKeyVersion(func(_, _ int16) { r.apiCount++ })
		all = append(all, r)
	}
	slices.Reverse(all)
	return all
})

// guessRelease returns the Kafka release that is nearest to what a broker
// offers, or nothing if none is near. kversion's own guess calls a new broker
// very old as soon as it lacks one old API, as other vendors' brokers do.
func guessRelease(offered *kversion.Versions) (name string) {
	best := 0
	for _, r := range releases() {
		same, all := r.compare(offered)
		// A controller offers only about a third of a broker's APIs.
		fits := same*10 >= all*9 && same*4 >= r.apiCount
		if fits && same > best {
			name = r.name
			best = same
		}
	}
	return name
}

// compare counts the offered APIs that say something of the release, and those
// among them that have its highest version.
func (r release) compare(offered *kversion.Versions) (same, all int) {
	offered.EachMaxKeyVersion(func(key, highest int16) {
		own, has := r.versions.LookupMaxKeyVersion(key)
		if has || everyBrokerHas(key) {
			all++
		}
		if has && own == highest {
			same++
		}
	})
	return same, all
}

// kversion's tables are of brokers: with ZooKeeper up to 3.9, then with KRaft.
var (
	lastWithZooKeeper = sync.OnceValue(kversion.V3_9_0)
	firstWithoutIt    = sync.OnceValue(kversion.V4_0_0)
)

// everyBrokerHas is false for the APIs of controllers, of one mode and of
// vendors, which a release's table may lack.
func everyBrokerHas(key int16) bool {
	return lastWithZooKeeper().HasKey(key) && firstWithoutIt().HasKey(key)
}
