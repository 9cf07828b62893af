package service

import (
	"context"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
	"github.com/noisefloor-dp/noisefloor/internal/store/vault"
)

const (
	watchFilesEvery = 5 * time.Second
	askVaultEvery   = 5 * time.Minute
	retryVaultAfter = 10 * time.Second
)

// watchRenewals reports on the credentials in files, and keeps Vault's token and ciphertexts fresh.
func (s *service) watchRenewals(ctx context.Context) {
	var files config.CredentialWatch
	s.repeat(ctx, func(context.Context) time.Duration {
		s.monitor.FileCredentials(files.Look(s.engine.Config()))
		return watchFilesEvery
	})
	if s.config.Keys.Vault == nil {
		return
	}
	transit := vault.New(s.config.Keys.Vault)
	s.repeat(ctx, func(ctx context.Context) time.Duration { return s.renewToken(ctx, transit) })
	s.repeat(ctx, s.refreshMasterKey)
}

// repeat calls do, and adds a task that calls it again whenever the time that it
// returns has passed on the engine's clock. The first call comes before alerts are
// looked for, so that a restart does not resolve one for a moment.
func (s *service) repeat(ctx context.Context, do func(context.Context) time.Duration) {
	last := s.engine.Now()
	delay := do(ctx)
	s.tasks = append(s.tasks, func(ctx context.Context) {
		for wait.For(ctx, lookEvery) {
			if now := s.engine.Now(); now.Sub(last).Abs() >= delay { // the clock may have gone back
				last = now
				delay = do(ctx)
			}
		}
	})
}

// renewToken returns when to renew again, which leaves time for many more tries.
func (s *service) renewToken(ctx context.Context, transit *vault.Transit) time.Duration {
	now := s.engine.Now()
	lease, err := transit.RenewToken(ctx)
	if ctx.Err() != nil {
		return retryVaultAfter
	}
	token := config.Credential{Setting: config.VaultTokenSetting, Trouble: err}
	if lease.IsLast {
		token.Expires = now.Add(lease.Left)
		token.WarnFrom = token.Expires.Add(-lease.Notice)
	}
	s.monitor.VaultToken(token)
	switch {
	case err != nil:
		return retryVaultAfter
	case lease.TTL == 0:
		return askVaultEvery
	}
	return min(askVaultEvery, lease.TTL/3)
}

func (s *service) refreshMasterKey(context.Context) time.Duration {
	err := s.engine.Keys().Refresh()
	if err != nil && !s.monitor.Failing(ops.KeyRewrap) {
		s.engine.Log.Error("rewrapping the master key in Vault has failed, and will be tried again", "error", err)
	}
	s.monitor.TaskState(ops.KeyRewrap, err)
	if err != nil {
		return retryVaultAfter
	}
	return askVaultEvery
}
