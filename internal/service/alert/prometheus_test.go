package alert_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	cmd := exec.Command(Program(t, "promtool"), args...)
	cmd.Stdin = strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %v: %s", args, out)
	}
}

func TestTheExampleRules(t *testing.T) {
	t.Parallel()
	promtool(t, "", "test", "rules", "../../../examples/alerts_test.yml")
}

func TestMetricsFollowPrometheussConventions(t *testing.T) {
	t.Parallel()
	s := Serve(t, "sinks: {file: out.jsonl}\n"+Shop(Roomy+", kafka: {brokers: ['"+FreeAddress()+"'], topic: orders}", Hourly))
	s.Send("{}\n", Event("ann", At("9h"), "/"))
	s.AwaitSample(`kafka_up{dataset="shop"}`, 0)
	Contains(t, s.Metrics(), `noisefloor_budget_exhaustion_timestamp_seconds{dataset="shop"} +Inf`)
	promtool(t, s.Metrics(), "check", "metrics")
}

// alertmanager starts one, and returns a client for it.
func alertmanager(t *testing.T, address string) Client {
	Server(t, address, "prometheus-alertmanager", "--web.listen-address", address, "--cluster.listen-address=", "--storage.path", t.TempDir(),
		"--config.file", WriteFile(t, t.TempDir(), "am.yml", "{route: {receiver: nobody}, receivers: [{name: nobody}]}"))
	return Client{T: t, URL: "http://" + address}
}

func awaitAlert(am Client, name string, firing bool) {
	am.T.Helper()
	Eventually(am.T, name+" in Alertmanager", func() bool {
		return strings.Contains(am.Want(http.StatusOK, "GET /api/v2/alerts", "").Body, name) == firing
	})
}

func TestEachAlertmanagerHearsEveryInstanceWhetherOrNotTheOthersAreUp(t *testing.T) {
	t.Parallel()
	am := alertmanager(t, FreeAddress())
	down := FreeAddress()
	instances := func(am Client, want int) {
		t.Helper()
		Eventually(t, fmt.Sprint(want, " instances"), func() bool {
			return strings.Count(am.Want(http.StatusOK, "GET /api/v2/alerts?filter=alertname%3DNoisefloorBreakerOpen", "").Body, `"instance"`) == want
		})
	}
	one := Serve(t, "alerts: {alertmanager: '"+am.URL+"/'}\n"+Shop(Roomy))
	several := "alerts: {alertmanager: ['http://" + down + "', {value: '" + am.URL + "'}]}\n" + Shop(Roomy)
	other := Serve(t, several)
	one.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/trip", "")
	other.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/trip", "")
	instances(am, 2)
	other.AwaitSample(`sink_up{sink="alertmanager"}`, 0)

	other.Stop()
	late := alertmanager(t, down)
	Check(t, other.Start(several))
	instances(late, 1)
	// This resolves the alert from before the restart only if the label is the same.
	other.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/reset", "")
	instances(am, 1)
	instances(late, 0)
}

func TestPrometheusSeesADrainingBudgetAndAnswersGrafanasQueries(t *testing.T) {
	t.Parallel()
	am, address := alertmanager(t, FreeAddress()), FreeAddress()
	s := Serve(t, Shop("k: 0, budget: {epsilon: 1}", tenths))
	host := func(url string) string { return strings.TrimPrefix(url, "http://") }
	Server(t, address, "prometheus", "--web.listen-address", address, "--storage.tsdb.path", t.TempDir(), "--config.file", WriteFile(t, t.TempDir(), "p.yml", fmt.Sprintf(`
global: {scrape_interval: 500ms, evaluation_interval: 500ms}
rule_files: [%q]
alerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}
scrape_configs:
  - {job_name: noisefloor, static_configs: [{targets: [%q]}]}
  - {job_name: results, metrics_path: /v1/gauges, authorization: {credentials: %q}, static_configs: [{targets: [%q]}]}
`, Must(filepath.Abs("../../../examples/alerts.yml")), host(am.URL), host(s.OpsURL), s.As(`{"name":"grafana","role":"viewer"}`).Token, host(s.URL))))

	s.Clock.Set("17h1m")
	awaitAlert(am, "NoisefloorBudgetPast80", true)
	awaitAlert(am, "NoisefloorBreakerOpen", false)

	dashboard := Decode[struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}](Reply{Body: strings.NewReplacer("$metric", "hourly", "$measure", "people").Replace(string(Must(os.ReadFile("../../../examples/grafana.json"))))})
	Equal(t, "panels", len(dashboard.Panels), 5)
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			Eventually(t, "an answer to "+target.Expr, func() bool {
				return strings.Contains(Client{T: t, URL: "http://" + address}.Want(http.StatusOK, "GET /api/v1/query?query="+url.QueryEscape(target.Expr), "").Body, `"value"`)
			})
		}
	}

	s.Clock.Set("19h1m")
	awaitAlert(am, "NoisefloorBreakerOpen", true)
}
