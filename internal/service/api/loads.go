package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"mime"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
	"github.com/noisefloor-dp/noisefloor/window"
)

const (
	postLoad = "post-load"

	// An upload may take any time, but may not stand still for longer than this.
	loadPatience = 2 * time.Minute
)

// Loads is which files a dataset has had, and how the load under way is going.
type Loads struct {
	report.Loads
	Progress *float64 `json:"progress,omitempty" doc:"For admins, about how much of the load under way is done, from 0 to 1"`
}

// LoadReceipt is what became of a load. Its counts are exact, so only admins may load.
type LoadReceipt struct {
	Read       []string        `json:"read" doc:"How many rows were read, and why any were dropped"`
	Cost       report.Cost     `json:"cost"`
	Repeat     bool            `json:"repeat,omitempty" doc:"The range had been loaded before, so no open window took its events"`
	Unreleased []string        `json:"unreleased,omitempty" doc:"Metrics with past windows that need files from outside the range too"`
	Waiting    []report.Range  `json:"waiting,omitempty" doc:"What the dataset still waits for"`
	Stored     json.RawMessage `json:"stored" doc:"The releases, for noisefloor run to print. Programs should read the metrics' results"`
}

// ReceiptOf sums up a load that has been taken.
func ReceiptOf(d *engine.Dataset, loaded engine.Loaded) (LoadReceipt, error) {
	now, _ := d.Loads.Report()
	stored, err := json.Marshal(loaded.Results)
	return LoadReceipt{ops.DescribeRead(&loaded.Read), loaded.Cost, loaded.IsRepeat, loaded.Unreleased, now.Waiting, stored}, err
}

// loadProgress is how far a load has come, in bytes of its files.
type loadProgress struct {
	size int64
	read atomic.Int64
}

// share counts on two readings of the files. It stops short of 1, since there may be a third, and windows to close.
func (p *loadProgress) share() float64 {
	return math.Min(float64(p.read.Load())/float64(max(2*p.size, 1)), 0.99)
}

type loadRange struct {
	Name string `path:"name"`
	From string `query:"from" required:"true" doc:"A date or a time, in the dataset's zone"`
	To   string `query:"to" required:"true" doc:"Not included"`
}

func (s *server) loadRoutes() {
	const path = "/v1/datasets/{name}/loads"
	route(s, operation("get-loads", http.MethodGet, path, "See which days have been loaded, and which are waited for", readers...), s.getLoads)
	route(s, operation("skip-load", http.MethodPost, path+"/skip", "Stop waiting for the files of a range", admins...), s.skipLoad)

	op := operation(postLoad, http.MethodPost, path, "Load the files of a range, all or nothing", admins...)
	op.Description = "For a dataset with closing: load. The body is one file, or a form with a part for each."
	text := &huma.Schema{Type: huma.TypeString}
	flag := &huma.Schema{Type: huma.TypeBoolean}
	op.Parameters = []*huma.Param{
		{Name: "name", In: "path", Required: true, Schema: text},
		{Name: "from", In: "query", Required: true, Schema: text, Description: "A date or a time, in the dataset's zone"},
		{Name: "to", In: "query", Required: true, Schema: text, Description: "Not included"},
		{Name: "again", In: "query", Schema: flag, Description: "Pay for new releases of windows that already have one"},
		{Name: "yes", In: "query", Schema: flag, Description: "Close a day for which the files have no event"},
		{Name: "metric", In: "query", Schema: &huma.Schema{Type: huma.TypeArray, Items: text}, Description: "The only metrics that are given history"},
	}
	file := &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}
	op.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{"application/octet-stream": file, "multipart/form-data": file}}
	schema := s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[LoadReceipt](), true, "")
	op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{"application/json": {Schema: schema}}}}
	s.api.OpenAPI().AddOperation(&op)

	// The body is streamed, so this is not a typed handler.
	s.api.Adapter().Handle(&op, s.api.Middlewares().Handler(func(ctx huma.Context) {
		receipt, err := s.takeLoad(ctx)
		if err != nil {
			s.refuse(ctx, loadProblem(err))
			return
		}
		ctx.SetHeader("Content-Type", "application/json")
		_ = json.NewEncoder(ctx.BodyWriter()).Encode(receipt) // the client has gone
	}))
}

func (s *server) getLoads(ctx context.Context, in *named) (*reply[Loads], error) {
	d, err := s.dataset(ctx, in.Name)
	if err != nil {
		return nil, err
	}
	loads, waits := d.Loads.Report()
	if !waits {
		return nil, huma.Error404NotFound("the clock closes this dataset's windows, so it has no loads")
	}
	out := Loads{Loads: loads}
	if progress, underWay := s.loading.Load(in.Name); underWay && grantOf(ctx).Role == auth.Admin {
		out.Progress = new(progress.(*loadProgress).share())
	}
	return &reply[Loads]{out}, nil
}

func (s *server) skipLoad(ctx context.Context, in *loadRange) (*reply[Loads], error) {
	d, span, err := s.findRange(ctx, *in)
	if err == nil {
		err = d.Loads.Skip(span, grantOf(ctx).Name)
	}
	if err != nil {
		return nil, loadProblem(err)
	}
	return s.getLoads(ctx, &named{in.Name})
}

func (s *server) findRange(ctx context.Context, in loadRange) (*engine.Dataset, window.Span, error) {
	d, err := s.dataset(ctx, in.Name)
	if err != nil {
		return nil, window.Span{}, err
	}
	from, fromMistake := d.Policy().Dataset.ParseTime("from", in.From)
	to, toMistake := d.Policy().Dataset.ParseTime("to", in.To)
	if mistake := cmp.Or(fromMistake, toMistake); mistake != nil {
		return nil, window.Span{}, huma.Error400BadRequest(mistake.Error())
	}
	return d, window.Span{Start: from, End: to}, nil
}

// takeLoad refuses what it can before the upload, which may be long.
func (s *server) takeLoad(ctx huma.Context) (LoadReceipt, error) {
	r, w := humago.Unwrap(ctx)
	d, span, err := s.findRange(ctx.Context(), loadRange{ctx.Param("name"), ctx.Query("from"), ctx.Query("to")})
	if err != nil {
		return LoadReceipt{}, err
	}
	load := engine.Load{
		Span:       span,
		By:         grantOf(ctx.Context()).Name,
		Only:       r.URL.Query()["metric"],
		Again:      ctx.Query("again") == "true",
		AllowEmpty: ctx.Query("yes") == "true",
	}
	if err := d.Loads.CheckRange(span, load.Again); err != nil {
		return LoadReceipt{}, err
	}

	spool, err := ingest.NewSpool(string(s.engine.Config().DataDir))
	if err != nil {
		return LoadReceipt{}, err
	}
	defer spool.Close()
	deadlines := http.NewResponseController(w)
	r.Body = patientBody{r.Body, deadlines, func() error { return s.monitor.Shortage(d.Name) }}
	if err := spoolFiles(r, spool); err != nil {
		return LoadReceipt{}, err
	}
	_ = deadlines.SetReadDeadline(time.Time{}) // or it would cancel the request while the files are counted

	progress := &loadProgress{size: spool.Size()}
	if _, isBusy := s.loading.LoadOrStore(d.Name, progress); isBusy {
		return LoadReceipt{}, engine.ErrLoading
	}
	defer s.loading.Delete(d.Name)
	load.Files = spool.Files()
	load.Files.Progress = func(n int) { progress.read.Add(int64(n)) }
	loaded, err := d.Loads.Take(ctx.Context(), load)
	if _, isFiles := errors.AsType[*engine.FilesError](err); isFiles {
		lines := append(ops.DescribeRead(&loaded.Read), err.Error())
		return LoadReceipt{}, huma.Error422UnprocessableEntity(strings.Join(lines, "\n"))
	}
	if err != nil {
		return LoadReceipt{}, err
	}
	return ReceiptOf(d, loaded)
}

// spoolFiles copies a request's files.
func spoolFiles(r *http.Request, spool *ingest.Spool) error {
	parts, err := r.MultipartReader()
	if errors.Is(err, http.ErrNotMultipart) {
		return uploadProblem(spool.Add("request", r.Body))
	}
	for err == nil {
		part, partErr := parts.NextRawPart()
		if partErr == io.EOF { // and not errors.Is, since a form that is cut short gives an error that wraps it
			return nil
		}
		if partErr != nil {
			return uploadProblem(partErr)
		}
		// The part's own FileName leaves out the folders, whose names can be fields.
		_, parameters, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
		err = spool.Add(cmp.Or(parameters["filename"], part.FormName()), part)
	}
	return uploadProblem(err)
}

func uploadProblem(err error) error {
	if _, isExplained := errors.AsType[huma.StatusError](err); isExplained || err == nil {
		return err
	}
	return huma.Error400BadRequest("the files did not arrive whole, so nothing was taken: " + err.Error())
}

// patientBody gives a sender time for each read, and stops if the service runs short of room.
type patientBody struct {
	io.ReadCloser
	deadlines *http.ResponseController
	shortage  func() error
}

func (b patientBody) Read(p []byte) (int, error) {
	if err := b.shortage(); err != nil {
		return 0, huma.Error503ServiceUnavailable("nothing was taken: " + err.Error())
	}
	_ = b.deadlines.SetReadDeadline(time.Now().Add(loadPatience)) // without one, the server's own holds
	return b.ReadCloser.Read(p)
}

func loadProblem(err error) error {
	if _, isRange := errors.AsType[*engine.RangeError](err); isRange {
		return huma.Error400BadRequest(err.Error())
	}
	if errors.Is(err, engine.ErrLoading) || errors.Is(err, engine.ErrTripped) {
		return huma.Error503ServiceUnavailable(err.Error())
	}
	return err
}
