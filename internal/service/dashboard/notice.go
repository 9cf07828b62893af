package dashboard

import (
	_ "embed" // for the page's text
	"html/template"
	"net/http"
	"strings"
)

//go:embed notice.html
var noticeText string

var notice = template.Must(template.New("notice").Parse(noticeText))

// Notice answers a request under /sign-in/ with a page that says why it has come
// to nothing. The reason is worded like an error, and is shown as a sentence.
func Notice(w http.ResponseWriter, status int, title, reason string) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	sentence := strings.ToUpper(reason[:1]) + reason[1:] + "."
	_ = notice.Execute(w, struct{ Title, Sentence string }{title, sentence}) // the client has gone
}
