package sinks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/publish/deliver"
	"github.com/noisefloor-dp/noisefloor/sink"
	redissink "github.com/noisefloor-dp/noisefloor/sink/redis"
)

// The client's own log would repeat, at every try, what the monitor says once.
func init() { logging.Disable() }

func openRedis(e *engine.Engine, c *config.Redis, after uint64, log *slog.Logger) (*Sink, error) {
	cache, err := newRedisCache(c, log)
	if err != nil {
		return nil, err
	}
	keeper := &deliver.Keeper{Log: e.Releases, Cache: cache, TTL: c.TTL.Duration, Metrics: e.Metrics.Names, Now: e.Now}
	follow := func(ctx context.Context, report func(error)) {
		context.AfterFunc(ctx, cache.close) // this ends a write that a hung server holds
		keeper.Report = report
		keeper.Run(ctx, after)
	}
	drain := func(ctx context.Context) error { return keeper.Drain(ctx, after) }
	return &Sink{Follow: follow, Drain: drain, Close: cache.close, Expires: true}, nil
}

// redisCache is the Redis sink, with a client that is replaced if it fails after its secrets have changed.
type redisCache struct {
	settings *config.Redis
	log      *slog.Logger
	tls      *config.ClientTLS

	url, password                  *config.Followed[string]
	sentinelUser, sentinelPassword *config.Followed[string]

	sink     *redissink.Sink
	madeFrom [3]string // the secrets that a client cannot read anew for each connection

	mu     sync.Mutex // for close, which may come during an update
	client goredis.UniversalClient
}

func newRedisCache(settings *config.Redis, log *slog.Logger) (*redisCache, error) {
	c := &redisCache{settings: settings, log: log}
	sentinel := cmp.Or(settings.Sentinel, &config.Sentinel{})
	var errs [5]error
	c.url, errs[0] = settings.URL.Follow()
	c.password, errs[1] = settings.Password.Follow()
	c.sentinelUser, errs[2] = sentinel.Username.Follow()
	c.sentinelPassword, errs[3] = sentinel.Password.Follow()
	c.tls, errs[4] = settings.TLS.Follow()
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	return c, c.renew()
}

func (c *redisCache) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.client != nil {
		_ = c.client.Close()
	}
}

func (c *redisCache) Update(ctx context.Context, releases, latest []sink.Release) error {
	err := c.sink.Update(ctx, releases, latest)
	if err == nil || ctx.Err() != nil {
		return err
	}
	if cluster, is := c.client.(*goredis.ClusterClient); is {
		cluster.ReloadState(ctx) // a dead node sends no word of its successor
	} else if goredis.HasErrorPrefix(err, "MOVED") {
		err = fmt.Errorf("this server is a node of a cluster, so set cluster: true: %w", err)
	}
	return errors.Join(err, c.renew())
}

// renew makes a client, unless there is one with the same secrets. A cluster's old one knows
// nodes that the settings do not, which may be the only ones left.
func (c *redisCache) renew() error {
	secrets := [...]string{c.url.Current(), c.sentinelUser.Current(), c.sentinelPassword.Current()}
	if c.sink != nil && secrets == c.madeFrom {
		return nil
	}
	client, err := c.newClient()
	if err != nil {
		return err
	}
	c.close()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.client = client
	c.madeFrom = secrets
	c.sink = redissink.New(client, c.settings.TTL.Duration)
	c.sink.OnRefusal = func(err error) {
		c.log.Warn("Redis gets the keys but no notices; for those, grant its user +publish and &"+redissink.Channel, "error", err)
	}
	return nil
}

func (c *redisCache) parseURL() (*goredis.Options, error) {
	options, err := goredis.ParseURL(strings.TrimSpace(c.url.Current()))
	if err != nil { // its message would quote the password
		return nil, errors.New("the url must be like redis://127.0.0.1:6379/0, or rediss://... for TLS")
	}
	return options, nil
}

// login returns the user and the password as they are now.
func (c *redisCache) login(context.Context) (user, password string, err error) {
	options, err := c.parseURL()
	if err != nil {
		return "", "", err
	}
	return options.Username, cmp.Or(c.password.Current(), options.Password), nil
}

func (c *redisCache) newClient() (goredis.UniversalClient, error) {
	o, err := c.parseURL()
	if err != nil {
		return nil, err
	}
	o.CredentialsProviderContext = c.login
	o.ContextTimeoutEnabled = true // or it ignores deadlines
	o.MaxRetries = -1              // the keeper tries again, with new noise
	if c.tls != nil {
		o.Dialer = c.tls.Dial
	}
	if !c.settings.Cluster && c.settings.Sentinel == nil {
		return goredis.NewClient(o), nil
	}

	if o.TLSConfig != nil {
		o.TLSConfig.ServerName = "" // each server is checked by its own name, and not by the URL's
	}
	shared := goredis.UniversalOptions{
		Addrs:                      append([]string{o.Addr}, c.settings.Nodes...),
		DB:                         o.DB,
		Protocol:                   o.Protocol,
		ClientName:                 o.ClientName,
		CredentialsProviderContext: o.CredentialsProviderContext,
		Dialer:                     o.Dialer,
		TLSConfig:                  o.TLSConfig,
		DialTimeout:                o.DialTimeout,
		ReadTimeout:                o.ReadTimeout,
		WriteTimeout:               o.WriteTimeout,
		ContextTimeoutEnabled:      o.ContextTimeoutEnabled,
		MaxRetries:                 o.MaxRetries,
	}
	if c.settings.Cluster {
		if o.DB != 0 {
			return nil, errors.New("a cluster has only database 0, so take the number off the url")
		}
		return goredis.NewClusterClient(shared.Cluster()), nil
	}
	shared.MasterName = c.settings.Sentinel.Master
	shared.SentinelUsername = c.sentinelUser.Current()
	shared.SentinelPassword = c.sentinelPassword.Current()
	return goredis.NewFailoverClient(shared.Failover()), nil
}
