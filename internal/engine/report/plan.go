package report

import (
	"fmt"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// Plan is what a metric costs and how noisy it is, from its parameters alone.
type Plan struct {
	Metric   string `json:"metric"`
	Dataset  string `json:"dataset"`
	Window   string `json:"window"`
	Per      string `json:"per" enum:"period,window"`
	MaxCells int    `json:"max_cells"`
	K        int    `json:"k"`

	Epsilon          float64 `json:"epsilon" doc:"For each scope. Under zCDP, what its rho alone converts to, at half of the budget's delta"`
	Delta            float64 `json:"delta" doc:"Under zCDP, the threshold's alone"`
	Rho              float64 `json:"rho,omitempty" doc:"For each scope, under zCDP"`
	Share            float64 `json:"share" doc:"What it takes of a period's budget; with no period, what each window takes of the lifetime's"`
	EpsilonPerPeriod float64 `json:"epsilon_per_period,omitempty" doc:"What it reserves, in the longest period"`
	DeltaPerPeriod   float64 `json:"delta_per_period,omitempty"`
	Pace

	Threshold int64 `json:"threshold" doc:"The noisy people count that a cell must reach; 0 if every cell shows"`
	Reliable  int64 `json:"reliable" doc:"The people at which a cell shows 95 times in 100"`

	Law      string   `json:"noise" enum:"laplace,gaussian"`
	Outputs  []string `json:"outputs" doc:"The names of a row's values: one for each measure, or each bin"`
	Measures []Noise  `json:"measures"`
	Words    []string `json:"words" doc:"The same, in plain sentences"`

	Translation *config.Metric `json:"translation,omitempty" doc:"The definition that its SQL became"`
}

// Quote is a plan, and whether the budget has room for it now.
type Quote struct {
	Plan
	Promise
	History *Cost  `json:"history,omitempty" doc:"What reading the archive costs, for a query or with backfill_from"`
	Fits    bool   `json:"fits"`
	Left    string `json:"left" doc:"What the budget has free, in words"`
	Refusal string `json:"refusal,omitempty" doc:"Why it does not fit"`
	Kept    string `json:"kept,omitempty" doc:"For a query, the id of the last time that this owner asked the same. That answer is free"`
}

// KeptRunning says what a metric spends as time goes on.
func (p Plan) KeptRunning() string {
	return fmt.Sprintf("Kept running, it adds up to %v, if the budget lasts.", p.Amounts())
}

// Noise is the error to expect on one measure.
type Noise struct {
	Name   string  `json:"name"`
	Kind   string  `json:"kind"`
	Scale  float64 `json:"scale" doc:"Of Laplace noise, or the deviation of Gaussian; for a mean, of its sum"`
	Margin float64 `json:"margin" doc:"Half the 95% interval; for a mean, a variance or a quantile's rank, over 1,000 events"`

	Learned      bool  `json:"learned,omitempty" doc:"Its bound is learned from the data, and scale and margin are multiples of that bound"`
	CrowdToLearn int64 `json:"people_to_learn,omitempty" doc:"About how many people one scope needs for the bound to be learned from it alone"`
}
