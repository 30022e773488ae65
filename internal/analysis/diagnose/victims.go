package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/bounded"
	"kafkatap/internal/text"
)

const (
	// severeHarm is the default request timeout. Applications see errors after it.
	severeHarm = 30 * time.Second
	// maxVictims bounds those that a finding lists. Each has its impact all the same.
	maxVictims = 1000
)

// harm is whom a finding has hurt.
type harm struct {
	// impacts go on, and victims sum up those that are over.
	impacts     []*impact
	victims     victimList
	impactCount int64
	// harmEnded is when the last impact was found to be over.
	harmEnded state.Instant
}

// victim is one client's impacts of one kind.
type victim struct {
	victimKey
	places  names
	topics  []string
	longest time.Duration
	records int64
	times   int64
	// ongoing is true while it lasts, and unfinished if the client was not seen to recover.
	ongoing, unfinished bool
	// truncated is true if the records were taken from the log.
	truncated bool
	// uncounted is true if more records may have been lost than were counted.
	uncounted bool
}

type victimKey struct {
	kind        event.FindingKind
	name, group string
}

// victimList holds victims in the order in which they were added.
type victimList struct {
	list    []victim
	indexOf map[victimKey]int
	// severe is true if any was, listed or not.
	severe bool
}

func (h *harm) hurting() bool { return len(h.impacts) > 0 }

func (f *finding) take(i *impact) {
	if slices.Contains(i.findings, f) {
		return
	}
	f.impacts = append(f.impacts, i)
	f.impactCount++
	f.client = cmp.Or(f.client, i.Client)
}

// release gives up an impact that another finding explains better.
func (f *finding) release(i *impact, to *finding) {
	f.impacts = slices.DeleteFunc(f.impacts, func(other *impact) bool { return other == i })
	f.impactCount--
	if f.impactCount == 0 && !f.alone {
		f.replacedBy = to
		f.close()
	}
}

// countHarm moves the impacts that are over to the victims.
func (f *finding) countHarm() {
	f.impacts = slices.DeleteFunc(f.impacts, func(i *impact) bool {
		f.last = max(f.last, i.Last)
		if !f.alone {
			f.first = min(f.first, i.First)
		}
		if i.Over {
			f.victims.add(i.Impact)
			f.harmEnded = f.d.Now
		}
		return i.Over
	})
}

func (h *harm) allVictims() []victim {
	all := victimList{list: slices.Clone(h.victims.list), indexOf: maps.Clone(h.victims.indexOf)}
	for _, i := range h.impacts {
		all.add(i.Impact)
	}
	slices.SortStableFunc(all.list, func(a, b victim) int { return cmp.Compare(b.weight(), a.weight()) })
	return all.list
}

// weight puts lost records before the longest wait.
func (v victim) weight() time.Duration {
	if v.isLoss() {
		return time.Hour + time.Duration(v.records)
	}
	return v.longest
}

func (v victim) isLoss() bool {
	return v.kind == event.ImpactWriteLost || v.kind == event.ImpactRecordsSkipped
}

func (h *harm) harmLevel() event.Level {
	switch {
	case h.victims.severe, slices.ContainsFunc(h.impacts, func(i *impact) bool { return isSevere(i.Impact) }):
		return event.Error
	case h.hurtCount() > 0:
		return event.Warn
	}
	return event.Debug
}

func isSevere(i *progress.Impact) bool { return i.IsLoss() || i.Length() >= severeHarm }

func (h *harm) hurtCount() int { return len(h.victims.list) + len(h.impacts) }

func victimKeyOf(i *progress.Impact) victimKey {
	key := victimKey{kind: i.Kind, name: i.Client.Name()}
	if i.Group != nil {
		key.group = i.Group.Name
	}
	return key
}

func victimOf(i *progress.Impact) victim {
	v := victim{
		victimKey: victimKeyOf(i), topics: i.Topics, longest: i.Length(), records: i.Records, times: 1,
		ongoing: !i.Over, unfinished: i.Over && !i.Recovered,
	}
	v.truncated = i.IsLoss() && i.Signs()[0].Symptom == progress.Truncated
	v.uncounted = i.IsLoss() && i.Signs()[0].Symptom == progress.HungUp
	if i.PartitionCount > maxNames {
		for _, topic := range i.Topics {
			v.places.add(topic)
		}
		return v
	}
	for _, p := range i.Partitions {
		v.places.add(p.Name())
	}
	slices.Sort(v.places.list)
	return v
}

func (all *victimList) add(i *progress.Impact) {
	all.severe = all.severe || isSevere(i)
	key := victimKeyOf(i)
	at, listed := all.indexOf[key]
	switch {
	case listed:
		all.list[at].add(victimOf(i))
	case len(all.list) < maxVictims:
		bounded.Put(&all.indexOf, maxVictims, key, len(all.list))
		all.list = append(all.list, victimOf(i))
	}
}

func (v *victim) add(next victim) {
	v.longest = max(v.longest, next.longest)
	v.records = choose(v.kind == event.ImpactReadStall, max(v.records, next.records), v.records+next.records)
	v.times++
	v.ongoing = next.ongoing
	v.unfinished = next.unfinished
	v.places = v.places.with(next.places)
	if !slices.Equal(v.topics, next.topics) {
		v.topics = slices.Compact(slices.Sorted(slices.Values(slices.Concat(v.topics, next.topics))))
	}
}

func (v victim) String() string {
	who := v.name + when(v.group != "" && v.group != v.name, " (group "+v.group+")")
	on := func(preposition string) string { return when(!v.places.empty(), " "+preposition+" "+v.places.String()) }
	length := " for " + when(v.times > 1, "up to ") + when(v.unfinished, "at least ") + text.Duration(v.longest) +
		when(v.times > 1, ", "+times(v.times)) + when(v.ongoing, " so far")
	// A refusal that is final needs no time to be harm.
	length = when(v.longest >= time.Second, length)
	records := text.Counted(v.records, "record")
	switch v.kind {
	case event.ImpactWriteStall:
		return who + " could not write" + on("to") + length
	case event.ImpactWriteLost:
		return who + " lost " + when(v.uncounted, "at least ") + records + when(!v.places.empty(), " that it sent"+on("to"))
	case event.ImpactReadStall:
		return who + " made no progress" + on("on") + length + when(v.records > 0, ", with "+records+" waiting")
	case event.ImpactReprocess:
		return who + " was sent " + choose(v.records > 0, records, "the same records") + on("of") + " again, over " + text.Duration(v.longest)
	case event.ImpactRecordsSkipped:
		return who + choose(v.truncated, " had read "+records+on("of")+" that are now gone", " skipped "+records+on("of"))
	}
	return who + " got no useful answer" + on("about") + length
}

func describeVictims(all []victim) string {
	if len(all) == 0 {
		return ""
	}
	var told []string
	for _, v := range all[:min(len(all), maxNames)] {
		told = append(told, v.String())
	}
	if rest := all[len(told):]; len(rest) > 0 {
		var others []string
		named := map[string]bool{}
		for _, v := range rest {
			if !named[v.name] {
				named[v.name] = true
				others = append(others, v.name)
			}
		}
		told = append(told, "it also hurt "+text.Listed(others, 2*maxNames))
	}
	return "The harm: " + strings.Join(told, "; ")
}

// nameVictims fills the fields of a finding that say whom it hurt.
func nameVictims(e *event.Event, all []victim, ownImpact time.Duration) {
	longest := ownImpact
	for _, v := range all {
		e.Hurt = append(e.Hurt, v.name)
		if v.group != "" {
			e.Hurt = append(e.Hurt, v.group)
		}
		e.Topics = append(e.Topics, v.topics...)
		longest = max(longest, v.longest)
	}
	slices.Sort(e.Hurt)
	slices.Sort(e.Topics)
	e.Hurt = slices.Compact(e.Hurt)
	e.Topics = slices.Compact(e.Topics)
	if longest > 0 {
		e.ImpactMillis = event.Millis(longest)
	}
}
