package config

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"
)

// Cluster hands the datasets that have a kafka block to workers.
type Cluster struct {
	Name     string `json:"name"` // starts the names of its topics and groups
	Shards   int    `json:"shards" empty:"no"`
	Secret   Secret `json:"secret"`   // with which workers fetch keys
	Releaser string `json:"releaser"` // where they fetch them: the releaser's ops_listen, as a URL
	TLS      *TLS   `json:"tls"`
	Listen   string `json:"listen"` // where workers take events over HTTP; empty if only the releaser does

	SessionTimeout *Duration `json:"session_timeout"`
	Retention      *Duration `json:"retention"`
	Replicas       int       `json:"replicas"` // 0 leaves it to the brokers
}

const (
	maxShards      = 4096
	shortestSecret = 32
)

// FollowSecret is [Secret.Follow] for the cluster's secret, which must be long.
func (c *Cluster) FollowSecret() (*Followed[string], error) {
	return c.Secret.follow(func(text string) error {
		if len(strings.TrimSpace(text)) < shortestSecret {
			return fmt.Errorf("must be %d characters or more, such as the output of `openssl rand -hex 32`", shortestSecret)
		}
		return nil
	})
}

// Clustered reports whether workers read a dataset.
func (c *Config) Clustered(d *Dataset) bool { return c.Cluster != nil && d.Kafka != nil }

// IsClustered is [Config.Clustered], for a caller that has only the dataset.
func (d *Dataset) IsClustered() bool { return d.clustered }

// LocalAddress returns how this machine reaches an address that the service listens at.
func LocalAddress(listen string) string {
	host, port, _ := net.SplitHostPort(listen) // checked with the configuration
	if ip := net.ParseIP(host); host == "" || ip != nil && ip.IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}

// OpsTLS returns the certificate of ops_listen, which on loopback has none.
func (c *Config) OpsTLS() *Certificate {
	if address, err := net.ResolveTCPAddr("tcp", c.OpsListen); err == nil && address.IP.IsLoopback() {
		return nil
	}
	return c.TLS
}

func (c *Config) opsURL() string {
	if c.OpsTLS() != nil {
		return "https://" + LocalAddress(c.OpsListen)
	}
	return "http://" + LocalAddress(c.OpsListen)
}

func (c *Config) settleCluster() *Error {
	k := c.Cluster
	for i := range c.Datasets {
		d := &c.Datasets[i]
		d.clustered = c.Clustered(d)
		if k == nil && d.Kafka != nil && !d.Kafka.HasTopics() {
			return Errorf(fmt.Sprintf("datasets[%d].kafka.topic", i), "name the topic, or give topics or a topic_pattern")
		}
	}
	if k == nil {
		return nil
	}
	if _, _, err := net.SplitHostPort(k.Listen); k.Listen != "" && err != nil {
		return Errorf("cluster.listen", "must be a host and a port, such as 127.0.0.1:8752")
	}
	k.Name = cmp.Or(k.Name, "noisefloor")
	k.Shards = cmp.Or(k.Shards, 16)
	k.Releaser = strings.TrimRight(cmp.Or(k.Releaser, c.opsURL()), "/")
	k.SessionTimeout = k.SessionTimeout.or(10 * time.Second)
	k.Retention = k.Retention.or(72 * time.Hour)
	switch {
	case k.Shards < 1 || k.Shards > maxShards:
		return Errorf("cluster.shards", "must be from 1 to %d; choose at least as many as there will ever be workers", maxShards)
	case k.Secret.IsZero():
		return Errorf("cluster.secret", "workers need one to fetch keys; add secret: {env: NOISEFLOOR_CLUSTER_SECRET}, and set that to the output of `openssl rand -hex 32`")
	case !IsHTTP(k.Releaser):
		return Errorf("cluster.releaser", "must be the URL of the releaser's ops_listen, such as http://releaser:8751")
	case k.SessionTimeout.Duration < time.Second || k.SessionTimeout.Duration > 5*time.Minute:
		return Errorf("cluster.session_timeout", "must be from 1s to 5m; by default brokers refuse less than 6s")
	case k.Retention.Duration < time.Hour:
		return Errorf("cluster.retention", "must be 1h or more, and longer than any outage")
	case k.Replicas < 0 || k.Replicas > 100:
		return Errorf("cluster.replicas", "must be from 1 to 100, such as 3")
	case !slices.ContainsFunc(c.Datasets, func(d Dataset) bool { return d.Kafka != nil }):
		return Errorf("cluster", "workers read Kafka, and no dataset has a topic; add kafka: {brokers: [...], topic: ...} to one, or only the brokers if its events come over HTTP")
	}
	return cmp.Or(CheckName("cluster.name", k.Name), c.CheckClustered())
}

// CheckClustered refuses what needs a dataset's events to reach the releaser.
func (c *Config) CheckClustered() *Error {
	for i := range c.Datasets {
		d := &c.Datasets[i]
		path := fmt.Sprintf("datasets[%d].", i)
		switch {
		case !c.Clustered(d):
		case d.Archive != nil:
			return Errorf(path+"archive", "a dataset that workers read can have none, since its events never reach the releaser's store; remove the archive, or the cluster block")
		case len(d.Exports) > 0:
			return Errorf(path+"exports", "a dataset that workers read can have none, since its events never pass the releaser's audit log; remove the exports, or the cluster block")
		}
	}
	return nil
}
