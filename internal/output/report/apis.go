package report

import (
	"cmp"
	"slices"
)

type apiKey struct {
	site serial
	api  string
}

type apiFacts struct {
	key     int16
	calls   Calls
	latency histogram
}

type apiErrorKey struct{ api, name string }

func (b *builder) buildAPIs() {
	type shareKey struct {
		api    *API
		broker *Broker
	}
	b.APIs = []*API{}
	apis := map[string]*API{}
	shares := map[shareKey]*APIAtBroker{}
	for i := range b.apis {
		key := b.apis[i].key
		facts := &b.apis[i].value
		api := apis[key.api]
		if api == nil {
			api = &API{API: key.api, APIKey: facts.key, Waits: WaitsOnPurpose(key.api), Brokers: []*APIAtBroker{}}
			apis[key.api] = api
			b.APIs = append(b.APIs, api)
		}
		api.merge(&facts.calls)
		api.latency.merge(&facts.latency)
		broker := b.brokerAt[key.site]
		if broker == nil {
			continue
		}
		broker.merge(&facts.calls)
		if !api.Waits {
			broker.latency.merge(&facts.latency)
		}
		share := shares[shareKey{api, broker}]
		if share == nil {
			share = &APIAtBroker{ClusterID: broker.ClusterID, BrokerID: broker.BrokerID, Address: broker.Address}
			shares[shareKey{api, broker}] = share
			api.Brokers = append(api.Brokers, share)
		}
		share.merge(&facts.calls)
		share.latency.merge(&facts.latency)
	}
	for _, r := range b.apiErrors {
		if api := apis[r.key.api]; api != nil && r.value > 0 {
			if api.ErrorCounts == nil {
				api.ErrorCounts = map[string]int64{}
			}
			api.ErrorCounts[r.key.name] = r.value
		}
	}
	for _, broker := range b.Brokers {
		broker.Latency = broker.latency.summary()
	}
	for _, api := range b.APIs {
		api.Latency = api.latency.summary()
		for _, share := range api.Brokers {
			share.Latency = share.latency.summary()
		}
		slices.SortStableFunc(api.Brokers, func(x, y *APIAtBroker) int {
			return cmp.Or(trueFirst(x.BrokerID.Known, y.BrokerID.Known), cmp.Compare(x.ClusterID, y.ClusterID), cmp.Compare(x.BrokerID.Value, y.BrokerID.Value))
		})
	}
	slices.SortStableFunc(b.APIs, func(x, y *API) int { return cmp.Or(cmp.Compare(y.Count, x.Count), cmp.Compare(x.APIKey, y.APIKey)) })
}
