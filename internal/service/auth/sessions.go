package auth

import (
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	sessionsPerUser = 10
	mostSessions    = 10_000
)

// ErrTooManySessions is a sign-in that would pass the bound on all sessions.
var ErrTooManySessions = errors.New("too many people are signed in; try again later")

// Session is one browser's sign-in.
type Session struct {
	User     string
	Identity Identity // as it was at the sign-in
	Expires  time.Time

	used time.Time
}

// Sessions is the live sessions. It is safe for concurrent use.
//
// They are held in memory alone, by the hashes of their secrets. So no file or
// backup can start one or bring one back, and a restart ends them all.
type Sessions struct {
	idle     time.Duration
	lifetime time.Duration
	now      func() time.Time

	mu     sync.Mutex
	byHash map[string]*Session
}

// NewSessions returns no sessions. Each will end once it is unused for idle, and at the latest after lifetime.
func NewSessions(idle, lifetime time.Duration, now func() time.Time) *Sessions {
	return &Sessions{idle: idle, lifetime: lifetime, now: now, byHash: map[string]*Session{}}
}

func (s *Sessions) live(session *Session) bool {
	now := s.now()
	return session != nil && now.Before(session.Expires) && now.Sub(session.used) < s.idle
}

// Start begins a session, and returns its secret. A user who has too many loses
// the one that they have used least lately. Nobody loses one to another user.
func (s *Sessions) Start(user string, id Identity) (secret string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var own []string
	for key, session := range s.byHash {
		if !s.live(session) {
			delete(s.byHash, key)
		} else if session.User == user {
			own = append(own, key)
		}
	}
	if len(own) >= sessionsPerUser {
		stalest := slices.MinFunc(own, func(a, b string) int { return s.byHash[a].used.Compare(s.byHash[b].used) })
		delete(s.byHash, stalest)
	}
	if len(s.byHash) >= mostSessions {
		return "", ErrTooManySessions
	}
	secret = rand.Text() + rand.Text()
	s.byHash[hash(secret)] = &Session{User: user, Identity: id, Expires: s.now().Add(s.lifetime).UTC(), used: s.now()}
	return secret, nil
}

// Check returns the live session that has a secret. If inUse is set, its idle time starts again.
func (s *Sessions) Check(secret string, inUse bool) (Session, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	session := s.byHash[hash(secret)]
	if !s.live(session) {
		return Session{}, false
	}
	if inUse {
		session.used = s.now()
	}
	return *session, true
}

// End ends the session that has a secret, if there is one.
func (s *Sessions) End(secret string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byHash, hash(secret))
}

// EndAll ends a user's sessions.
func (s *Sessions) EndAll(user string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.byHash, func(_ string, session *Session) bool { return session.User == user })
}

// Counts returns how many live sessions each user has.
func (s *Sessions) Counts() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	counts := map[string]int{}
	for _, session := range s.byHash {
		if s.live(session) {
			counts[session.User]++
		}
	}
	return counts
}
