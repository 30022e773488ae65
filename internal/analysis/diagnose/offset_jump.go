package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/text"
)

var _ = register[offsetJump](kind{
	name: "offset_jump", level: event.Info, rank: ofClient, quiet: time.Minute,
	when: "A member of a group goes on further ahead than it had got. One seek is only noted. Three within a minute, or a jump at a hand-over or on a new partition, are harm.",
})

type offsetJump struct{ base }

type jump struct{ finding }

// review notes the single seeks, which the ledger does not count as harm.
func (x *offsetJump) review() {
	for _, seek := range x.ledger.Seeks() {
		j := x.jump(&seek.Impact, &seek.Sign)
		j.cite(seek.Sign.Place)
		j.raise()
	}
}

func (x *offsetJump) explain(i *progress.Impact, s *progress.Sign) incident {
	if s.Symptom != progress.Jumped {
		return nil
	}
	return x.jump(i, s)
}

func (x *offsetJump) jump(i *progress.Impact, s *progress.Sign) *jump {
	return openFor[jump](&x.base, i.Client.Family.Name()+" "+s.Partition.Topic.Label(), i, s)
}

func (j *jump) describe() (msg, advice string) {
	s := j.sign
	if s.Added {
		return sentences(fmt.Sprintf("%s began to read the new partition %s at offset %d, and so skipped the %s written before the group noticed it",
				j.client.Name(), s.Partition.Name(), s.Target, text.Counted(s.Target, "record"))),
			"A partition without a committed offset is read from where " + j.library().name(offsetReset) + " says. Have it start at the earliest record. " +
				"To get the skipped ones, reset the group's offsets on the new partitions."
	}
	return sentences(fmt.Sprintf("%s jumped from offset %d to %d of %s, and so skipped %s that it never got",
			j.client.Name(), s.Offset, s.Target, s.Partition.Name(), text.Counted(s.Target-s.Offset, "record"))),
		"Nothing, if the application seeks on purpose. Otherwise look for a seek to the end when it is given partitions, a commit of records that were not handled, " +
			"or a group without committed offsets: " + j.library().name(offsetReset) + " then decides where it starts."
}
