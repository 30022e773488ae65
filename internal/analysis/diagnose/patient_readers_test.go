package diagnose_test

import (
	"fmt"
	"testing"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
)

func (p *pair) commit() {
	p.send(event.Exchange, by("reader", 2), answered(kafka.OffsetCommit, 1), partition(0, p.read), func(e *event.Event) { e.Generation = event.Some[int32](1) })
}

// fetchAll delivers all that was written from an offset on, after a wait.
func (p *pair) fetchAll(from, waited, maxWait int) {
	p.send(event.Exchange, by("reader", 3), answered(kafka.Fetch, waited), fetched(from, p.written), func(e *event.Event) {
		answer := &e.Partitions[0]
		answer.Records = int64(p.written - from)
		answer.NextOffset = event.Some(int64(p.written))
		answer.LastOffset = event.Some(int64(p.written - 1))
		e.MaxWaitMillis = event.Some(int32(maxWait))
		e.MinBytes = event.Some[int32](1 << 20)
	})
}

func hurtIn(scene func(s *script)) (messages []string) {
	for _, f := range play(func(s *script, _ int) { scene(s) }, 0) {
		if len(f.Hurt) > 0 {
			messages = append(messages, f.Msg)
		}
	}
	return messages
}

// workOff has a reader get 3,000 records at once, and commit 500 at a time.
func workOff(p *pair, secondsEach, commits int) {
	p.written += 3000
	p.write()
	p.fetchAll(p.read, 499, 500)
	for range commits {
		p.meanwhile(secondsEach, func() { p.write(); p.heartbeat() })
		p.read += 500
		p.commit()
	}
}

func TestAReaderThatWorksOffALargeFetchIsNotStalled(t *testing.T) {
	for _, seconds := range []int{4, 15, 25} {
		for history, begin := range map[string]func(*script) *pair{"quick so far": newPair, "not seen before": func(s *script) *pair { return &pair{script: s} }} {
			t.Run(fmt.Sprint(history, " ", seconds), func(t *testing.T) {
				if hurt := hurtIn(func(s *script) { workOff(begin(s), seconds, 6) }); hurt != nil {
					t.Error(hurt)
				}
				stops := func(s *script) {
					p := begin(s)
					workOff(p, seconds, 3)
					p.meanwhile(3*seconds+30, func() { p.write(); p.heartbeat() })
				}
				if hurtIn(stops) == nil {
					t.Error("nothing is said when its commits stop too")
				}
			})
		}
	}
}

func TestALongPollThatBeganBeforeTheCaptureIsNoStall(t *testing.T) {
	for first := 1; first < 10; first += 2 {
		for _, seconds := range []int{9, 14, 19, 45} {
			hurt := hurtIn(func(s *script) {
				p := &pair{script: s}
				for second := range seconds {
					p.write()
					p.heartbeat()
					switch {
					case second == first:
						// The request came before the capture.
						p.read = p.written
					case second > first && (second-first)%10 == 0:
						p.fetchAll(p.read, 10_000, 10_000)
						p.read = p.written
					case second%5 == 0:
						p.commit()
					}
					p.wait(1000)
				}
			})
			if hurt != nil {
				t.Errorf("first answer after %d s, capture of %d s: %v", first, seconds, hurt)
			}
		}
	}
}

func TestAReaderThatWaitsForItsCommitIsStalled(t *testing.T) {
	blocked := func(everyMillis int, inBackground bool) []string {
		return hurtIn(func(s *script) {
			p := &pair{script: s}
			for range 10 {
				p.write()
				p.heartbeat()
				p.consume()
				p.wait(everyMillis)
			}
			offer := func() {
				p.send(event.RequestWaiting, by("reader", 2), waiting(kafka.OffsetCommit, true), partition(0, p.read))
			}
			offer()
			p.meanwhile(8, func() {
				p.write()
				p.send(event.Exchange, by("reader", 3), answered(kafka.Fetch, 1), fetched(p.read, p.written))
				p.read++
				if inBackground {
					offer()
				}
			})
		})
	}
	if blocked(200, false) == nil {
		t.Error("nothing is said of a handler that commits each record")
	}
	if hurt := blocked(200, true); hurt != nil {
		t.Errorf("its commits go on, and yet: %v", hurt)
	}
	if hurt := blocked(1000, false); hurt != nil {
		t.Errorf("it may commit on a timer, and yet: %v", hurt)
	}
}
