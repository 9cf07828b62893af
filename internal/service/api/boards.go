package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/noisefloor-dp/noisefloor/internal/service/boards"
)

// Boards is those that a token can see.
type Boards struct {
	Boards []boards.Board `json:"boards"`
}

// BoardChange is a board's new layout.
type BoardChange struct {
	boards.Layout
	Revision string `json:"revision" doc:"That of the board as it was read"`
}

type boardID struct {
	ID string `path:"id"`
}

const largestBoard = 64 << 10 // bytes

func (s *server) boardRoutes(all *boards.Store) {
	route(s, operation("list-boards", http.MethodGet, "/v1/boards", "List the boards", readers...),
		func(ctx context.Context, _ *struct{}) (*reply[Boards], error) {
			return &reply[Boards]{Boards{all.List(grantOf(ctx))}}, nil
		})
	route(s, operation("get-board", http.MethodGet, "/v1/boards/{id}", "Read a board, with the panels of the datasets that the token reaches", readers...),
		func(ctx context.Context, in *boardID) (*reply[boards.Board], error) {
			b, err := all.Get(grantOf(ctx), in.ID)
			return &reply[boards.Board]{b}, boardProblem(err)
		})

	create := operation("create-board", http.MethodPost, "/v1/boards", "Make a board", analysts...)
	create.DefaultStatus = http.StatusCreated
	create.MaxBodyBytes = largestBoard
	route(s, create, func(ctx context.Context, in *struct{ Body boards.Layout }) (*reply[boards.Board], error) {
		b, err := all.Create(grantOf(ctx), in.Body)
		return &reply[boards.Board]{b}, boardProblem(err)
	})

	change := operation("change-board", http.MethodPut, "/v1/boards/{id}", "Change a board", analysts...)
	change.Description = "Answers 409 if the board is no longer at the given revision."
	change.MaxBodyBytes = largestBoard
	route(s, change, func(ctx context.Context, in *struct {
		ID   string `path:"id"`
		Body BoardChange
	},
	) (*reply[boards.Board], error) {
		b, err := all.Change(grantOf(ctx), in.ID, in.Body.Revision, in.Body.Layout)
		return &reply[boards.Board]{b}, boardProblem(err)
	})

	route(s, operation("delete-board", http.MethodDelete, "/v1/boards/{id}", "Delete a board", analysts...),
		func(ctx context.Context, in *boardID) (*struct{}, error) {
			return nil, boardProblem(all.Delete(grantOf(ctx), in.ID))
		})
}

// boardProblem gives a refusal its status, and leaves any other error as it is.
func boardProblem(err error) error {
	switch {
	case errors.Is(err, boards.ErrNotFound):
		return huma.Error404NotFound(err.Error())
	case errors.Is(err, boards.ErrNotOwner):
		return huma.Error403Forbidden(err.Error())
	case errors.Is(err, boards.ErrChanged), errors.Is(err, boards.ErrTooMany):
		return huma.Error409Conflict(err.Error())
	}
	return err
}
