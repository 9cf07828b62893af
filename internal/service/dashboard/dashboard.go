// Package dashboard serves the web page. The page holds no data of its own: it
// calls the API with its user's session, or with the token that they give it.
package dashboard

import (
	"embed"
	"net/http"
)

//go:embed index.html assets/*.* assets/uplot/*.min.* assets/uplot/LICENSE
var files embed.FS

// policy lets the page load nothing from elsewhere, and refuses to make markup of any text.
const policy = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Register adds the page and its assets to mux.
func Register(mux *http.ServeMux) {
	assets := http.FileServerFS(files)
	serve := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-cache")
		assets.ServeHTTP(w, r)
	}
	mux.HandleFunc("GET /{$}", serve)
	mux.HandleFunc("GET /assets/", serve)
}
