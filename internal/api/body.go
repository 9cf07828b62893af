package api

import (
	"errors"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
)

func readEvents(r *http.Request, body io.Reader, router *ingest.Router, limit int64) (*ingest.Batch, error) {
	options := router.Options()
	options.MaxBytes = limit
	// What the request says of itself outranks how the dataset's files are written.
	media, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	switch {
	case strings.Contains(media, "json"):
		options.Format, options.Encoding = decode.JSON, ""
	case media == "text/csv" || media == "text/tab-separated-values":
		options.Format = decode.CSV
	case options.Format == decode.Parquet:
		options.Format = decode.Detect
	}
	if charset := parameters["charset"]; charset != "" {
		options.Encoding = charset
	}
	body, isParquet := decode.IsParquet(body)
	if isParquet { // a few bytes of it can unpack to gigabytes, before any limit can count them
		return nil, errors.New("this is Parquet, which only files may be; send JSON Lines, a JSON array or CSV")
	}
	stream, err := decode.Open(body, "", options)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return router.Collect("request", stream)
}
