package api

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/rs/cors"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// origins holds the CORS rules of each dataset that lists origins. They apply to the trackers' routes alone.
type origins map[string]*cors.Cors

func newOrigins(c *config.Config) origins {
	all := origins{}
	for _, d := range c.Datasets {
		if len(d.Origins) == 0 { // the library would take that for every origin
			continue
		}
		all[d.Name] = cors.New(cors.Options{
			AllowedOrigins: d.Origins,
			AllowedMethods: []string{http.MethodGet, http.MethodPost},
			AllowedHeaders: []string{"*"}, // each SDK has its own, and adds more when it retries
			ExposedHeaders: []string{"Retry-After"},
			// Beacons and Snowplow's tracker always ask for this. These routes read no cookie.
			AllowCredentials: true,
			MaxAge:           2 * 60 * 60, // the most that Chromium keeps
		})
	}
	return all
}

// check lets a listed page read the reply, and refuses any other. Leaving out
// the headers would not do, since a beacon is sent without asking.
func (o origins) check(w http.ResponseWriter, r *http.Request) error {
	if r.Header.Get("Origin") == "" {
		return nil
	}
	rules := o[r.PathValue("name")]
	if rules == nil || !rules.OriginAllowed(r) {
		return huma.Error403Forbidden("pages of this origin may not send to this dataset; add the origin to the dataset's origins")
	}
	rules.HandlerFunc(w, r)
	return nil
}
