package demo

import (
	"context"
	_ "embed"
	"net/http"

	"github.com/goccy/go-yaml"

	"github.com/noisefloor-dp/noisefloor/internal/service/boards"
)

//go:embed board.yaml
var layout []byte

// makeBoard saves the demo's board, whose metrics must be registered, and returns its id.
func (c client) makeBoard(ctx context.Context) (id string, err error) {
	body, err := yaml.YAMLToJSON(layout)
	if err != nil {
		return "", err
	}
	var b boards.Board
	err = c.call(ctx, http.MethodPost, "/v1/boards", body, &b)
	return b.ID, err
}
