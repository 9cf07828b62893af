package cluster

import (
	"context"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// watchCredentials logs trouble with a worker's certificates and secrets, which
// the releaser's alerts cannot see, until ctx ends.
func watchCredentials(ctx context.Context, c *config.Config, o WorkerOptions) error {
	var watch config.CredentialWatch
	before := map[string]config.Credential{}
	wasExpiring := map[string]bool{}
	for delay := time.Duration(0); wait.For(ctx, delay); delay = refreshEvery {
		for _, credential := range watch.Look(c) {
			setting := credential.Setting
			if credential.Trouble != nil && before[setting].Trouble == nil {
				o.Log.Error("a renewal is failing, and will be tried again", "setting", setting, "error", credential.Trouble)
			}
			isExpiring := credential.IsExpiring(o.Now())
			if isExpiring && !wasExpiring[setting] {
				o.Log.Error("a certificate nears its end; renew it", "setting", setting, "expires", credential.Expires)
			}
			before[setting] = credential
			wasExpiring[setting] = isExpiring
		}
	}
	return ctx.Err()
}
