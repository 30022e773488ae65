package wire

// AppendHeader adds what comes before the batch's records, or before a
// message's key. The checksum, from which a short value could be guessed, is
// overwritten with filler.
func (b Batch) AppendHeader(to []byte, filler byte) []byte {
	const timestampSize = 8
	size := BatchHeaderSize
	checksum := len(to) + checksumAt
	if b.Magic < 2 {
		size = messageTimestampAt + int(b.Magic)*timestampSize
		checksum = len(to) + messageChecksumAt
	}
	to = append(to, b.Raw[:size]...)
	copy(to[checksum:], []byte{filler, filler, filler, filler})
	return to
}

// Source returns the bytes of the header that give a fact, which is named as in
// a body's JSON. It returns nil for another name.
func (b Batch) Source(fact string) []byte {
	switch fact {
	case "first_offset":
		return b.Raw[:lengthAt]
	case "size":
		return b.Raw[lengthAt:BatchPrefixSize]
	case "magic":
		return b.Raw[magicAt : magicAt+1]
	}
	if b.Magic < 2 {
		if fact == "codec" {
			return b.Raw[messageAttributesAt:messageTimestampAt]
		}
		return nil
	}
	switch fact {
	case "codec", "transactional", "control":
		return b.Raw[attributesAt:lastOffsetDeltaAt]
	case "last_offset":
		return b.Raw[lastOffsetDeltaAt:firstTimestampAt]
	case "producer_id":
		return b.Raw[producerIDAt:producerEpochAt]
	case "producer_epoch":
		return b.Raw[producerEpochAt:firstSequenceAt]
	case "first_sequence":
		return b.Raw[firstSequenceAt:countAt]
	case "count":
		return b.Raw[countAt:BatchHeaderSize]
	}
	return nil
}
