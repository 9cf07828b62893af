package release

import (
	"testing"
)

// The median's values may all be tied at 10, so no answer may leave 10 out.
func TestAQuantileStoredWithoutAnchorsKeepsItsIntervalWhenServed(t *testing.T) {
	const stored = `{"fingerprint":"f","metric":"m","status":"released","renoise":0.25,` +
		`"measures":[{"name":"people","whole":true},{"name":"median","within":[-320,320]}],` +
		`"cells":[{},{"e":[{"v":910,"l":892,"h":928,"s":6,"n":1},{"v":15,"l":10,"h":20,"s":1.67,"n":1}]}]}`
	var r record
	if err := r.parse([]byte(stored)); err != nil {
		t.Fatal(err)
	}
	for range 100 {
		values := r.Renoised()[1].Values
		if v := values["median"]; v.Low > 10 || v.High < 20 {
			t.Fatalf("the median is served as %+v", v)
		}
		if v := values["people"]; v.Value-v.Low != v.High-v.Value {
			t.Fatalf("people are served as %+v", v)
		}
	}
}
