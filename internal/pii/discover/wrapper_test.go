package discover

import "testing"

func TestAWrapperIsToldFromAnEventThatHasAnArray(t *testing.T) {
	const event = `{"userId":1,"timestamp":"2026-03-02"}`
	for _, c := range []struct{ head, person, want string }{
		{`{"context":{"userAgent":"x"},"batch":[` + event + `],"sentAt":"2026-03-02"}`, "", "batch"},
		{`{"tags":["a"],"data":{"events":[` + event + `,{"cut`, "", "data.events"},
		{`{"Records":[{"userIdentity":{"principalId":"A"},"eventTime":"2026-03-02"}]}`, "", "Records"},
		{`{"rows":[{"who":1}]}`, "who", "rows"},
		{`{"items":[` + event + `],"customer":{"id":5}}`, "", ""},
		{`{"who":1,"items":[` + event + `]}`, "who", ""},
		{`{"order":1,"items":[{"sku":"a","added_at":"2026-03-02"}]}`, "", ""},
		{`{"who":1,"placed_at":"2026-03-02","items":[` + event + `]}`, "", ""},
		{`[` + event + `]`, "", ""},
	} {
		if got := Wrapper([]byte(c.head), c.person); got != c.want {
			t.Errorf("%s: got %q, want %q", c.head, got, c.want)
		}
	}
}
