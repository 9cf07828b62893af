package provider

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const (
	keepUserInfo  = time.Minute
	mostUserInfos = 10_000
)

// userInfo asks what the provider knows of an access token's subject.
func (p *Provider) userInfo(ctx context.Context, known *published, accessToken, subject string) (claims, error) {
	if known.UserInfoEndpoint() == "" {
		return nil, nil
	}
	info, err := known.UserInfo(oidc.ClientContext(ctx, p.client), oauth2.StaticTokenSource(&oauth2.Token{AccessToken: accessToken}))
	if _, unreachable := errors.AsType[*url.Error](err); unreachable {
		p.log.Warn("the sign-in provider's userinfo cannot be asked", "error", err)
		return nil, ErrUnavailable
	}
	if err == nil && info.Subject != subject {
		err = errors.New("it is about another subject")
	}
	if err != nil {
		p.log.Warn("the sign-in provider's userinfo gave no groups", "error", fmt.Sprintf("%.300s", err.Error()))
		return nil, fmt.Errorf("the provider's token has no claim %q, and its userinfo did not answer for this user", p.settings.Claims.Groups)
	}
	var stated claims
	err = info.Claims(&stated)
	return stated, err
}

// userInfoCache keeps the provider from being asked once for each request. Only
// tokens that the provider has signed reach it. It keeps failures too.
type userInfoCache struct {
	mu      sync.Mutex
	answers map[[sha256.Size]byte]userInfoAnswer // by the token's hash
}

type userInfoAnswer struct {
	asked time.Time
	wait  func() (claims, error)
}

func (c *userInfoCache) get(token string, now func() time.Time, ask func() (claims, error)) (claims, error) {
	key := sha256.Sum256([]byte(token))
	isOld := func(_ [sha256.Size]byte, a userInfoAnswer) bool { return now().Sub(a.asked) >= keepUserInfo }

	c.mu.Lock()
	answer, found := c.answers[key]
	if !found || isOld(key, answer) {
		maps.DeleteFunc(c.answers, isOld)
		if c.answers == nil || len(c.answers) >= mostUserInfos {
			c.answers = map[[sha256.Size]byte]userInfoAnswer{}
		}
		answer = userInfoAnswer{asked: now(), wait: sync.OnceValues(ask)}
		c.answers[key] = answer
	}
	c.mu.Unlock()
	return answer.wait()
}
