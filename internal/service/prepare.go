package service

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/cluster"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/service/alert"
	"github.com/noisefloor-dp/noisefloor/internal/service/api"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth/provider"
	"github.com/noisefloor-dp/noisefloor/internal/service/boards"
	"github.com/noisefloor-dp/noisefloor/internal/service/dashboard"
	"github.com/noisefloor-dp/noisefloor/internal/service/query"
)

// prepare builds every part, and starts none.
func (s *service) prepare(adminToken string) (apiServer, opsServer *server, err error) {
	if err := s.openTokens(adminToken); err != nil {
		return nil, nil, err
	}
	mistake := cmp.Or(
		s.prepareSources(),
		s.prepareSinks(),
		checkExports(s.config),
		s.prepareAudit(),
		s.prepareAlerts(),
	)
	if mistake != nil {
		return nil, nil, s.config.Locate(mistake)
	}
	apiServer, err = s.prepareAPI()
	if err != nil {
		return nil, nil, err
	}
	opsServer, err = s.prepareOps()
	return apiServer, opsServer, err
}

func (s *service) openTokens(adminToken string) error {
	tokens, err := auth.Open(s.store, s.engine.Audit, adminToken, s.engine.Now)
	if err != nil {
		return err
	}
	s.tokens = tokens
	isAdmin := func(g auth.Grant) bool { return g.Role == auth.Admin }
	isAdminGroup := func(g config.Group) bool { return auth.Role(g.Role) == auth.Admin }
	adminSignsIn := s.config.SignIn != nil && slices.ContainsFunc(s.config.SignIn.Groups, isAdminGroup)
	if adminToken == "" && !adminSignsIn && !slices.ContainsFunc(tokens.List(), isAdmin) {
		return config.Errorf("", "nobody could use the API; set NOISEFLOOR_ADMIN_TOKEN to a long random secret, such as the output of `openssl rand -hex 32`")
	}
	return nil
}

// datasetOf finds a metric's dataset. One that was deleted, or only run over files, is known by its releases.
func (s *service) datasetOf(metric string) (dataset string, found bool) {
	if m, err := s.engine.Metrics.Report(metric); err == nil {
		return m.Dataset, true
	}
	latest, found, err := s.engine.Releases.Latest(metric)
	return latest.Dataset, found && err == nil
}

// prepareAPI opens the port of the API and the dashboard.
func (s *service) prepareAPI() (*server, error) {
	s.queries = query.NewRunner(s.engine)
	s.closers = append(s.closers, s.queries.Close) // for any that the last requests started
	s.maintain(s.expireEvery, "expiring old answers", s.queries.Expire)

	signIn, mistake := s.prepareSignIn()
	if mistake != nil {
		return nil, s.config.Locate(mistake)
	}
	saved, err := boards.Open(s.store, s.engine.Audit, s.datasetOf)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	parts := api.Parts{
		Engine:   s.engine,
		Tokens:   s.tokens,
		Provider: signIn,
		Monitor:  s.monitor,
		Queries:  s.queries,
		Boards:   saved,
		Alerts:   s.alerts,
		Arrivals: s.arrivals,
		CatchUp:  s.catchUp,
		Inputs:   map[string]api.Input{},
		Cluster:  s.releasers,
	}
	for name, r := range s.releasers {
		parts.Inputs[name] = r.Gateway
	}
	api.Register(mux, parts)
	dashboard.Register(mux)
	return s.listen("listen", s.config.Listen, s.config.TLS, mux)
}

// prepareSignIn returns the provider, or nil if there is none. The start does not wait for it.
func (s *service) prepareSignIn() (*provider.Provider, *config.Error) {
	if s.config.SignIn == nil {
		return nil, nil
	}
	p, mistake := provider.New(s.config.SignIn, s.engine.Now, s.engine.Log)
	if mistake == nil {
		s.tasks = append(s.tasks, p.Reach)
	}
	return p, mistake
}

// prepareOps opens the port for operators and workers.
func (s *service) prepareOps() (*server, error) {
	opsMux := http.NewServeMux()
	opsMux.Handle("/", s.guardOps(s.monitor.Handler(s.tokens))) // the workers' routes ask for a secret instead
	if s.config.Cluster != nil {
		if mistake := cluster.ServeWorkers(opsMux, s.engine, s.releasers); mistake != nil {
			return nil, s.config.Locate(mistake)
		}
	}
	return s.listen("ops_listen", s.config.OpsListen, s.config.OpsTLS(), opsMux)
}

func (s *service) prepareSources() *config.Error {
	for i := range s.config.Datasets {
		d := &s.config.Datasets[i]
		if err := s.prepareKafka(d); err != nil {
			return err.Under("datasets[%d].kafka", i)
		}
		s.tasks = append(s.tasks, func(ctx context.Context) { s.closeWindows(ctx, d.Name) })
		s.tasks = append(s.tasks, func(ctx context.Context) { s.retain(ctx, d.Name) })
	}
	return nil
}

func (s *service) prepareKafka(d *config.Dataset) (err *config.Error) {
	switch {
	case s.config.Clustered(d):
		s.releasers[d.Name], err = cluster.NewReleaser(d, s.engine, s.monitor, s.tokens, s.arrivals[d.Name])
		s.tasks = append(s.tasks, func(ctx context.Context) { s.halt(s.releasers[d.Name].Run(ctx)) })
	case d.Kafka != nil:
		return s.prepareTopic(d)
	}
	return err
}

func (s *service) prepareAlerts() *config.Error {
	watcher, err := alert.NewWatcher(s.engine, s.monitor, s.tokens)
	if err == nil {
		s.alerts = watcher
		s.tasks = append(s.tasks, watcher.Run)
	}
	return err
}
