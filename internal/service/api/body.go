package api

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"errors"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// codings are the values of Content-Encoding that are read, as Accept-Encoding lists them.
var codings = []string{"gzip", "zstd", "deflate", "identity"}

// contentCoding returns how a request says that its body is compressed. If that
// is several times over, the result is a list, and so none of the codings.
func contentCoding(r *http.Request) string {
	var applied []string
	header := strings.Join(r.Header.Values("Content-Encoding"), ",")
	for coding := range strings.SplitSeq(strings.ToLower(header), ",") {
		switch coding := strings.TrimSpace(coding); coding {
		case "", "identity":
		case "x-gzip":
			applied = append(applied, "gzip")
		default:
			applied = append(applied, coding)
		}
	}
	return cmp.Or(strings.Join(applied, ","), "identity")
}

// checkCoding refuses a body that is compressed in a way that is not read.
func checkCoding(r *http.Request, w http.ResponseWriter) error {
	if !slices.Contains(codings, contentCoding(r)) {
		w.Header().Set("Accept-Encoding", strings.Join(codings, ", "))
		return huma.Error415UnsupportedMediaType("nothing was taken: this Content-Encoding is not read; send the body plain, or compressed once with gzip, zstd or deflate")
	}
	return nil
}

// checkReadable refuses a request whose headers say that its body cannot be read.
func checkReadable(r *http.Request, w http.ResponseWriter) error {
	if err := checkCoding(r, w); err != nil {
		return err
	}
	media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if strings.Contains(media, "protobuf") || strings.Contains(media, "grpc") {
		return huma.Error415UnsupportedMediaType("nothing was taken: Protobuf is not read here; send OpenTelemetry's logs to the dataset's otlp/v1/logs, and other events as JSON Lines, a JSON array or CSV")
	}
	return nil
}

// readEvents parses a body that may unpack to limit bytes.
func readEvents(r *http.Request, body []byte, router *ingest.Router, limit int64) (*ingest.Batch, error) {
	open := func(options decode.Options) (*decode.Stream, error) {
		return openBody(r, bytes.NewReader(body), options, limit)
	}
	return routeEvents(r, open, router, limit)
}

// routeEvents makes one batch of a request's events, which take at most limit bytes. The router is one from [server.routerOf].
func routeEvents(r *http.Request, open func(decode.Options) (*decode.Stream, error), router *ingest.Router, limit int64) (*ingest.Batch, error) {
	source := ingest.Body{Name: "request", Open: open, MostSelected: int(max(8*limit, 4<<20))}
	// The batch is kept for later, since the sender may yet be refused for what is in it.
	var batch *ingest.Batch
	keep := func(b *ingest.Batch) { batch = b }
	err := source.Feed(r.Context(), router.Into(keep))
	return batch, err
}

func openBody(r *http.Request, body io.Reader, options decode.Options, limit int64) (*decode.Stream, error) {
	options.MaxBytes = limit
	// What the request says of itself outranks how the dataset's files are written.
	media, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	switch {
	case strings.Contains(media, "json"):
		options.Format = decode.JSON
		options.Encoding = ""
	case media == "text/csv" || media == "text/tab-separated-values":
		options.Format = decode.CSV
	case options.Format == decode.Parquet:
		options.Format = decode.Detect
	}
	if charset := parameters["charset"]; charset != "" {
		options.Encoding = charset
	}
	// gzip and zstd are known by their first bytes, and unpacked as files are.
	if contentCoding(r) == "deflate" {
		inflated, err := zlib.NewReader(body)
		if err != nil {
			return nil, errors.New("the body is not in the zlib format, which Content-Encoding: deflate stands for; add the zlib wrapper, or use gzip")
		}
		body = http.MaxBytesReader(nil, inflated, maxRequest)
	}
	body, isParquet := decode.IsParquet(body)
	if isParquet { // a few bytes of it can unpack to gigabytes, before any limit can count them
		return nil, errors.New("this is Parquet, which only files may be; send JSON Lines, a JSON array or CSV")
	}
	return decode.Open(body, "", options)
}
