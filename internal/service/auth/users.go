package auth

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// The ledger head copies these records, so a restored backup can neither lift a
// suspension nor give a user a new name, and with it a new share.
const userKey = store.HeadPrefix + "user/" // {digest}

// ErrNoUser is a name under which nobody has signed in.
var ErrNoUser = errors.New("nobody has signed in under this name; GET /v1/users lists those who have")

// Identity is what a provider says of someone.
type Identity struct {
	Issuer  string
	Subject string // with Issuer, all that tells one user from another
	Label   string // such as an e-mail address, which may change and may be false
	Groups  []string
}

// digest stands for the issuer and the subject, in hexadecimal.
func (id Identity) digest() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", id.Issuer, id.Subject)))
}

// User is someone who has signed in, or has used a token of the provider's.
type User struct {
	// Name is fixed when they first come. It owns their metrics and their spent share.
	Name      string    `json:"name" example:"user:ann@example.com:3fa9c2d1"`
	FirstSeen time.Time `json:"first_seen"`
	SignedOut time.Time `json:"signed_out_at,omitzero" doc:"When an admin last ended their sessions; the provider's tokens from before then are refused"`
	Suspended string    `json:"suspended,omitempty" doc:"Why they may do nothing"`
}

var (
	userName      = regexp.MustCompile(`^user:[^:]*:[0-9a-f]{8,}$`)
	unseen        = regexp.MustCompile(`[\pZ\pC]`)
	unsafeInLabel = regexp.MustCompile(`[^\pL\pN.@+_-]+`)
)

// IsKeptName reports whether a name could pass for a user's, or for that of a principal
// with no token. A reader of the audit log may overlook case, spaces and invisible characters.
func IsKeptName(name string) bool {
	seen := strings.ToLower(unseen.ReplaceAllString(name, ""))
	tokenless := []string{audit.Operator, audit.Configuration, audit.System, audit.Anonymous, audit.Worker}
	return userName.MatchString(seen) || slices.Contains(tokenless, seen)
}

// Users is every user of a store. It is safe for concurrent use.
type Users struct {
	store *store.Store
	audit *audit.Log
	now   func() time.Time

	// tokenNames is those of the tokens that were stored at the start. No later one can have a user's form.
	tokenNames map[string]bool

	mu       sync.RWMutex
	byDigest map[string]User
	digests  map[string]string // by name
}

func openUsers(t *Tokens) (*Users, error) {
	u := &Users{
		store:      t.store,
		audit:      t.audit,
		now:        t.now,
		tokenNames: map[string]bool{},
		byDigest:   map[string]User{},
		digests:    map[string]string{},
	}
	for _, r := range t.byHash {
		u.tokenNames[r.Name] = true
	}
	return u, t.store.Scan(store.Prefix(userKey), func(key string, value []byte) error {
		var user User
		err := json.Unmarshal(value, &user)
		u.remember(strings.TrimPrefix(key, userKey), user)
		return err
	})
}

func (u *Users) remember(digest string, user User) {
	u.byDigest[digest] = user
	u.digests[user.Name] = digest
}

// Find returns the user that an identity stands for. One who is not known is
// given the name that they would have, and nothing is stored.
func (u *Users) Find(id Identity) (user User, known bool) {
	u.mu.RLock()
	defer u.mu.RUnlock()
	return u.find(id)
}

func (u *Users) find(id Identity) (user User, known bool) {
	digest := id.digest()
	if user, known := u.byDigest[digest]; known {
		return user, true
	}
	label := unsafeInLabel.ReplaceAllString(id.Label, "_")
	// More of the digest is used for as long as the name is somebody's.
	for length := 8; length <= len(digest); length++ {
		user.Name = fmt.Sprintf("user:%.64s:%s", label, digest[:length])
		if u.digests[user.Name] == "" && !u.tokenNames[user.Name] {
			break
		}
	}
	return user, false
}

// Named returns the user who has a name, or else the zero user.
func (u *Users) Named(name string) User {
	u.mu.RLock()
	defer u.mu.RUnlock()
	return u.byDigest[u.digests[name]]
}

// Admit is [Users.Find] for someone who is let in. It stores their name if they are new.
func (u *Users) Admit(id Identity) (User, error) {
	if user, known := u.Find(id); known {
		return user, nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	user, known := u.find(id)
	if known { // another request of theirs came first
		return user, nil
	}
	user.FirstSeen = u.now().UTC().Truncate(time.Millisecond)
	// The subject lets an auditor find the account at the provider, whatever the label claims.
	return user, u.save(id.digest(), user, audit.Record{Principal: user.Name, Action: "user.add", Detail: fmt.Sprintf("subject %.255q", id.Subject)})
}

// Suspend stops a user, in every session and with every token of the provider's, until they are resumed.
func (u *Users) Suspend(name, why string) error {
	return u.change(name, audit.Record{Principal: audit.System, Action: "user.suspend", Detail: why}, func(user *User) { user.Suspended = why })
}

// Resume lifts a suspension.
func (u *Users) Resume(name, by string) error {
	return u.change(name, audit.Record{Principal: by, Action: "user.resume"}, func(user *User) { user.Suspended = "" })
}

// SignOut notes that the provider's tokens from before now no longer stand for a user, and ends the tokens that are tied to them.
func (u *Users) SignOut(name, by string) error {
	return u.change(name, audit.Record{Principal: by, Action: "session.end"}, func(user *User) {
		// It always moves on, even if the clock has not, since a [Tie] ends only when it changes.
		user.SignedOut = slices.MaxFunc([]time.Time{u.now().UTC(), user.SignedOut.Add(time.Nanosecond)}, time.Time.Compare)
	})
}

func (u *Users) change(name string, r audit.Record, change func(*User)) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	digest, known := u.digests[name]
	if !known {
		return ErrNoUser
	}
	user := u.byDigest[digest]
	change(&user)
	return u.save(digest, user, r)
}

// save commits a user with the audit record, and only then puts them in force. The caller holds mu.
func (u *Users) save(digest string, user User, r audit.Record) error {
	r.Target = user.Name
	b := u.store.NewBatch()
	b.Put(userKey+digest, user)
	u.audit.Add(b, r)
	if err := u.store.Commit(b); err != nil {
		return err
	}
	u.remember(digest, user)
	return nil
}

// List returns the users, by name.
func (u *Users) List() []User {
	u.mu.RLock()
	defer u.mu.RUnlock()
	return slices.SortedFunc(maps.Values(u.byDigest), func(a, b User) int { return strings.Compare(a.Name, b.Name) })
}
