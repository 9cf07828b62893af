package alert_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestNoReceiverHearsAKeyOfTheData(t *testing.T) {
	t.Parallel()
	h := newHook(t)
	s := Serve(t, h.settings("")+With(Shop(Roomy), "page: public", "page: public, votes.total: internal"))
	s.Send(`{"user":"ann","ts":"2026-03-02","Ottoline Vane":1,"votes":{"total":2,"ignatius":1},"coupon":"x"}`)
	h.hears("NewField firing;NewField firing;NewField firing;")
	Contains(t, h.texts.String(), `"*"`, `"votes.*"`, `"coupon"`)
	s.AwaitSample(`new_fields{dataset="shop"}`, 3)
	if all := h.texts.String() + s.Log.String() + s.Metrics(); strings.Contains(all, "Ottoline") || strings.Contains(all, "ignatius") {
		t.Errorf("a key got out:\n%s", all)
	}
}

func TestAStoredAlertLosesItsKeyBeforeItIsSent(t *testing.T) {
	t.Parallel()
	h := newHook(t)
	s := Serve(t, Shop(Roomy))
	stored := map[string]any{
		"name": "NoisefloorNewField", "severity": "warning", "summary": "a new field, Ottoline Vane",
		"labels": map[string]string{"dataset": "shop", "field": "Ottoline Vane"},
	}
	s.Stop()
	c := Must(config.Parse(filepath.Join(s.Dir, "noisefloor.yaml"), []byte(Shop(Roomy))))
	disk := Must(store.Open(store.Options{Dir: string(c.DataDir), KeysDir: string(c.Keys.Dir)}))
	batch := disk.NewBatch()
	batch.Put("alerts", map[string]any{"firing": map[string]any{"any": stored}})
	Check(t, disk.Commit(batch))
	Check(t, disk.Close())

	Check(t, s.Start(h.settings("")+Shop(Roomy)))
	h.hears("NewField firing;")
	s.Clock.Set("48h")
	h.hears("NewField resolved;")
	if strings.Contains(h.texts.String(), "Ottoline") {
		t.Errorf("a key got out:\n%s", h.texts.String())
	}
}

func TestPersonalDataInAPublicFieldIsCountedForPrometheus(t *testing.T) {
	t.Parallel()
	s := Serve(t, Shop(Roomy))
	s.AwaitSample(`public_fields_with_personal_data{dataset="shop"}`, 0)
	s.Send(Crowd("a", 50, At("9h"), "/?to=ann@example.com"))
	s.AwaitSample(`public_fields_with_personal_data{dataset="shop"}`, 1)
	if strings.Contains(s.Metrics(), "example.com") {
		t.Error("a value got out")
	}
}
