package cluster

import (
	"context"
	"time"
)

// A session visits the releaser between its transactions. visit.go has the messages, and roster.go the other side.

// visitReleaser reports, asks about some keys, and puts the answer in force.
func (s *session) visitReleaser(ctx context.Context, keys []requestKey) ([]verdict, error) {
	// A worker has held its senders back since its last session, which may be long after the
	// releaser fenced that. Of the releaser's own gateway, the roster knows as much already.
	if !s.hasJoined && s.tokens != nil && !s.inTouch.IsZero() {
		s.arrivals.Outage(s.inTouch)
	}
	began := time.Now()
	a, err := s.tell(ctx, visit{Joins: !s.hasJoined, Replaces: s.replaces, Keys: keys})
	if err != nil {
		return nil, err
	}
	leaseEnd := began.Add(a.Lease)
	if a.Ended || time.Now().After(leaseEnd) {
		return nil, errSessionEnded
	}
	s.hasJoined = true
	s.replaces = nil
	s.visited = began
	s.inTouch = s.Now().Round(0)
	s.dueBy = a.DueBy
	for _, h := range a.Holds {
		s.arrivals.HeldElsewhere(h)
	}
	if a.Briefing != nil {
		s.follow(a.Briefed, *a.Briefing)
	}

	if s.tokens != nil {
		s.tokens.Follow(s.briefing.Tokens, began, a.Lease)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.leaseEnd = leaseEnd
	s.paused = s.briefing.Paused
	s.opened()
	return a.Verdicts, nil
}

func (s *session) follow(number int64, b briefing) {
	s.briefed = number
	s.briefing = b
	s.arrivals.SetPaused(b.Paused)
	s.visited = time.Time{} // the releaser may be waiting to hear of this
}

// tell adds to a visit what every one reports, and makes it.
func (s *session) tell(ctx context.Context, v visit) (answer, error) {
	v.Session = s.id
	v.Worker = s.Name
	v.Briefed = s.briefed
	v.DueBy, v.Holds = s.arrivals.Closing()
	v.Intake = s.takeCounts()
	v.Intake.Findings = s.drift.Findings(s.routing.policy)
	v.Refusals = s.refusals.take()
	a, err := s.visit(ctx, v)
	if err != nil { // they go with the next
		s.addCounts(v.Intake)
		for _, r := range v.Refusals {
			s.refusals.add(r)
		}
	}
	return a, err
}

// leave spares the windows from waiting for this session to lapse, as they do if it fails.
func (s *session) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, leaveWithin)
	defer cancel()
	_, _ = s.tell(ctx, visit{Leaves: true})
}
