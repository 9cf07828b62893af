package vault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/vault/api"
)

// longestNotice is the most warning that is given of a token's end.
const longestNotice = 7 * 24 * time.Hour

// Lease is how long a token has. It holds lengths of time, so Vault's clock need not agree with ours.
type Lease struct {
	TTL    time.Duration // until it expires unless it is renewed; 0 if it never does
	IsLast bool          // whether an end is in sight that no renewal can put off
	Left   time.Duration // until that end
	Notice time.Duration // how long before that end somebody should hear of it
}

// token is what Vault says of one, in seconds.
type token struct {
	ttl, firstTTL, maxTTL, age int64
	isRenewable                bool
}

func seconds(n int64) time.Duration { return time.Duration(n) * time.Second }

// RenewToken renews the token if it can be, and says how long it has.
func (t *Transit) RenewToken(ctx context.Context) (Lease, error) {
	lease, err := t.renewToken(ctx)
	if err != nil {
		return lease, fmt.Errorf("renewing the token at Vault at %s: %w; check that Vault is up, that the token has not expired, "+
			"and that it may use auth/token/lookup-self and renew-self", t.settings.Address, inOneLine(err))
	}
	return lease, nil
}

func (t *Transit) renewToken(ctx context.Context) (Lease, error) {
	client, err := t.client()
	if err != nil {
		return Lease{}, err
	}
	tokens := client.Auth().Token()
	own, expires, err := lookUp(ctx, tokens)
	switch {
	case err != nil || !expires:
		return Lease{}, err
	case !*t.settings.RenewToken: // an agent replaces it, and may leave that to the last minutes
		return Lease{TTL: seconds(own.ttl)}, nil
	case !own.isRenewable:
		return own.endingIn(own.ttl, own.ttl), nil
	}

	// A look-up does not show the maximum that a role or a mount sets. It shows only
	// when a renewal is cut short, so ask for the whole notice, and then give that back.
	longest, isCapped, err := renew(ctx, tokens, max(own.firstTTL, int64(longestNotice/time.Second)))
	if err != nil {
		return Lease{}, err
	}
	ttl := longest
	if longest > own.firstTTL {
		ttl, _, err = renew(ctx, tokens, own.firstTTL)
	}
	switch {
	case err != nil:
		return Lease{}, err
	case isCapped:
		return own.endingIn(ttl, longest), nil
	case own.maxTTL > 0: // a periodic token gets its period, whatever is asked for
		return own.endingIn(ttl, own.maxTTL-own.age), nil
	}
	return Lease{TTL: seconds(ttl)}, nil
}

// endingIn gives notice for the last third of the token's life, or its last week.
func (t token) endingIn(ttl, left int64) Lease {
	return Lease{TTL: seconds(ttl), IsLast: true, Left: seconds(left), Notice: min(longestNotice, seconds(t.age+left)/3)}
}

func lookUp(ctx context.Context, tokens *api.TokenAuth) (_ token, expires bool, _ error) {
	reply, err := tokens.LookupSelfWithContext(ctx)
	if err != nil {
		return token{}, false, err
	}
	if reply == nil {
		return token{}, false, errors.New("its answer is empty")
	}
	expiry, _ := reply.Data["expire_time"].(string)
	if expiry == "" {
		return token{}, false, nil
	}
	end, err := time.Parse(time.RFC3339, expiry)
	if err != nil {
		return token{}, false, errors.New("its answer has no time in expire_time")
	}
	number := func(name string) int64 {
		var n int64 // stays 0 if Vault leaves it out
		_, _ = fmt.Sscan(fmt.Sprint(reply.Data[name]), &n)
		return n
	}
	return token{
		ttl:         max(number("ttl"), 1),
		firstTTL:    number("creation_ttl"),
		maxTTL:      number("explicit_max_ttl"),
		age:         end.Unix() - number("ttl") - number("creation_time"),
		isRenewable: reply.Data["renewable"] == true,
	}, true, nil
}

// renew asks for so many seconds from now, and returns how many were granted.
func renew(ctx context.Context, tokens *api.TokenAuth, increment int64) (ttl int64, isCapped bool, _ error) {
	reply, err := tokens.RenewSelfWithContext(ctx, int(increment))
	if err != nil {
		return 0, false, err
	}
	if reply == nil || reply.Auth == nil {
		return 0, false, errors.New("its answer has no lease")
	}
	// Only this warning tells a token at its maximum from a periodic one, which also gets less than it asks for.
	saysCapped := func(warning string) bool { return strings.Contains(warning, "TTL value is capped") }
	return max(int64(reply.Auth.LeaseDuration), 1), slices.ContainsFunc(reply.Warnings, saysCapped), nil
}
