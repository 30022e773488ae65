package report

import "kafkatap/decode/event"

type encryptedFacts struct {
	Encrypted
	latency histogram
}

// encryptedEvent takes an event of a TLS connection that is not decrypted.
func (c *Collector) encryptedEvent(e *event.Event) {
	site := c.site(e)
	facts := &c.encrypted.get(site.serial, c.now).value
	switch e.Kind {
	case event.ConnectionOpen:
		facts.Connections++
	case event.ConnectionClose:
		if e.Reset.Value {
			facts.Resets++
		}
	case event.EncryptedExchange:
		facts.Turns++
		facts.RequestBytes += e.RequestBytes
		facts.ResponseBytes += e.ResponseBytes
		if e.LatencyMillis.Known {
			facts.latency.add(e.LatencyMillis.Value)
			site.value.answered = c.now
		}
	}
}

func (b *builder) buildEncrypted() {
	latencies := map[*Broker]*histogram{}
	for i := range b.encrypted {
		facts := &b.encrypted[i].value
		broker := b.brokerAt[b.encrypted[i].key]
		if broker == nil {
			continue
		}
		if broker.Encrypted == nil {
			broker.Encrypted = &Encrypted{}
			latencies[broker] = &histogram{}
		}
		broker.Encrypted.Connections += facts.Connections
		broker.Encrypted.Resets += facts.Resets
		broker.Encrypted.Turns += facts.Turns
		broker.Encrypted.RequestBytes += facts.RequestBytes
		broker.Encrypted.ResponseBytes += facts.ResponseBytes
		latencies[broker].merge(&facts.latency)
	}
	for broker, latency := range latencies {
		broker.Encrypted.Latency = latency.summary()
	}
}
