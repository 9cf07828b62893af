package alert

import (
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
)

const (
	// A certificate and its key are written one after the other, and Vault elects new leaders.
	renewalPatience = time.Minute
	// Nothing is at stake until somebody raises min_decryption_version.
	rewrapPatience = 15 * time.Minute
)

// renewalConditions is trouble that would end a long run, or stop the next start.
func (w *Watcher) renewalConditions(now time.Time) (found []condition) {
	for _, c := range w.monitor.Credentials() {
		labels := map[string]string{"setting": c.Setting}
		failing := "The file of %s has changed, and cannot be used, so the renewal has not taken effect and a restart could fail. The log says why."
		expiring := "The certificate in %s is valid only until %s. Renew it; the service takes the new files by itself."
		if c.Setting == config.VaultTokenSetting {
			failing = "Vault's token, %s, cannot be renewed. Work goes on, but a rotation or a restart could fail. The log says why."
			expiring = "Vault's token, %s, cannot be renewed past %s. Replace it, best with a periodic token, or a restart will fail after that."
		}
		if c.Trouble != nil {
			found = append(found, newCondition("RenewalFailing", warning, labels, renewalPatience, failing, c.Setting))
		}
		if c.IsExpiring(now) {
			found = append(found, newCondition("CredentialExpiring", critical, labels, 0, expiring, c.Setting, c.Expires.UTC().Format(time.RFC3339)))
		}
	}
	if w.monitor.Failing(ops.KeyRewrap) {
		found = append(found, newCondition("KeyRewrapFailing", warning, nil, rewrapPatience,
			"The master key cannot be brought under the newest version of Vault's transit key. Do not raise min_decryption_version meanwhile. The log says why."))
	}
	return found
}
