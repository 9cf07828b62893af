package rotation_test

import (
	"errors"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	"github.com/noisefloor-dp/noisefloor/internal/store/rotation"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func newKeeper(t *testing.T, clock *Clock) rotation.Keeper {
	s := Must(store.Open(store.Options{Dir: t.TempDir(), KeysDir: t.TempDir()}))
	t.Cleanup(func() { Check(t, s.Close()) })
	return rotation.Keeper{
		Store: s,
		Audit: Must(audit.Open(s, clock.Now)),
		Keys:  config.Keys{RotateEvery: &config.Duration{Duration: 2 * time.Hour}},
		Now:   clock.Now,
	}
}

// wrapped returns how many data keys each version of the master key wraps.
func wrapped(k rotation.Keeper) map[int]int {
	counts := map[int]int{}
	for _, v := range Must(k.Status()).Versions {
		counts[v.Number] = v.DataKeys
	}
	return counts
}

func TestTheScheduleStartsWhenItIsFirstSeen(t *testing.T) {
	var clock Clock
	k := newKeeper(t, &clock)
	for _, now := range []string{"5h", "6h59m"} {
		clock.Set(now)
		Check(t, k.Keep())
		Equal(t, "at "+now, wrapped(k), map[int]int{1: 2})
	}
	clock.Set("7h")
	Check(t, k.Keep())
	Equal(t, "when it is due", wrapped(k), map[int]int{1: 0, 2: 2})
	Equal(t, "the next rotation", Must(k.Status()).NextRotation.Unix(), At("9h").Unix())
}

func TestAVersionIsRetiredOnlyOnceItWrapsNothing(t *testing.T) {
	k := newKeeper(t, &Clock{})
	Check(t, k.Rotate("ann"))
	if err := k.Retire("ann", 0); !errors.Is(err, keyring.ErrInUse) {
		t.Fatalf("retiring before the rewrap gave %v", err)
	}
	Check(t, k.Rewrap())
	Check(t, k.Retire("ann", 0))
	Equal(t, "the versions", wrapped(k), map[int]int{2: 2})

	var actions []string
	for _, r := range Must(k.Audit.List(audit.Filter{}, func(string) bool { return true })) {
		actions = append(actions, r.Action+" "+r.Result)
	}
	Equal(t, "the audit log", actions, []string{"keys.rotate done", "keys.retire refused", "keys.rewrap done", "keys.retire done"})
}
