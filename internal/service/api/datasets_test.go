package api_test

import (
	"net/http"
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestThePlanAndTheBudgetShowAMonthAndAYear(t *testing.T) {
	s := Serve(t, Shop("budget: {period: 1d, epsilon: 4, delta: 1e-5}"))
	const daily = `{"name":"daily","dataset":"shop","window":"1d","epsilon":0.5,"measures":[{"name":"people","kind":"people"}]}`
	s.Want(http.StatusCreated, "POST /v1/metrics", daily)
	s.Want(http.StatusOK, "POST /v1/datasets/shop/budget/raise", `{"epsilon":2}`)
	for route, body := range map[string]string{"POST /v1/plan": daily, "GET /v1/datasets/shop/budget": ""} {
		Contains(t, s.Want(http.StatusOK, route, body).Body,
			`"epsilon_per_month":15,"epsilon_per_year":182.5,`, `"budget_epsilon_per_month":60,"budget_epsilon_per_year":730,`)
	}
}

func TestAMeaninglessDeltaIsRefusedOnEveryRouteThatTakesOne(t *testing.T) {
	s := Serve(t, Shop(Roomy+", archive: {keep: 1d}"))
	const loose = `"name":"loose","dataset":"shop","window":"1d","epsilon":1,"delta":0.5,"measures":[{"name":"people","kind":"people"}]}`
	const today = `{"from":"2026-03-02","to":"2026-03-03",`
	for route, body := range map[string]string{
		"POST /v1/datasets/shop/budget/raise": `{"delta":0.5}`,
		"POST /v1/plan":                       "{" + loose,
		"POST /v1/metrics":                    "{" + loose,
		"POST /v1/queries/plan":               today + loose,
		"POST /v1/queries":                    today + loose,
	} {
		Contains(t, s.Want(http.StatusUnprocessableEntity, route, body).Body, "delta: must be from 0 to 0.01")
	}
}
