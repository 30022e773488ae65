package identity

const maxClusters = 1 << 10

// Cluster is one Kafka cluster. Compare clusters by pointer: not all have an id.
type Cluster struct {
	// ID is empty until the traffic shows it. Kafka before 0.10.1 has none.
	ID      string
	brokers map[int32]bool
	// listed is true once a client was told of its brokers.
	listed bool
}

// AddBroker notes that a broker belongs to the cluster.
func (c *Cluster) AddBroker(id int32) {
	if c.brokers == nil {
		c.brokers = map[int32]bool{}
	}
	if len(c.brokers) < MaxEndpoints {
		c.brokers[id] = true
	}
}

// clusterNamed returns the cluster with an id. One that has had no id so far,
// and is thought to be the same, takes it.
func (r *Resolver) clusterNamed(id string, likely *Cluster) *Cluster {
	if id == "" {
		return likely
	}
	if c := r.findCluster(id); c != nil {
		return c
	}
	if likely.ID != "" {
		likely = r.addCluster()
	}
	likely.ID = id
	r.revision++
	return likely
}

func (r *Resolver) findCluster(id string) *Cluster {
	for _, c := range r.clusters {
		if c.ID == id {
			return c
		}
	}
	return nil
}

func (r *Resolver) addCluster() *Cluster {
	if len(r.clusters) < maxClusters {
		r.clusters = append(r.clusters, &Cluster{})
	}
	return r.clusters[len(r.clusters)-1]
}
