package keyring

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func open(t *testing.T, files vfs.FS) *Ring {
	t.Helper()
	r, err := Open(Options{FS: files, Dir: "/", Sealer: AESGCM}, true)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAVersionInUseCannotBeRetiredAndEveryStepSurvivesACrash(t *testing.T) {
	files := vfs.NewCrashableMem()
	r, sealed := open(t, files), [][]byte{}
	for _, purpose := range []string{"a", "b.c"} {
		k, _ := r.Key(purpose)
		sealed = append(sealed, k.Seal(nil, nil, []byte("plain")))
	}
	for i, step := range []struct {
		do   func() error
		want error
	}{
		{func() error { _, err := r.Rotate(); return err }, nil},
		{func() error { return r.Retire(1) }, ErrInUse},
		{func() error { _, err := r.rewrapOne(); return err }, nil},
		{func() error { return r.Retire(1) }, ErrInUse},
		{func() error { _, err := r.Rewrap(); return err }, nil},
		{func() error { return r.Retire(2) }, ErrInUse},
		{func() error { return r.Retire(1) }, nil},
		{func() error { return r.Retire(1) }, ErrNoVersion},
	} {
		if err := step.do(); !errors.Is(err, step.want) {
			t.Errorf("step %d: got %v", i, err)
		}
		files = files.CrashClone(vfs.CrashCloneCfg{})
		r = open(t, files)
		for _, record := range sealed {
			if _, err := r.Unseal(nil, record); err != nil {
				t.Errorf("after step %d: %v", i, err)
			}
		}
	}
}

func TestKeysCannotBePrinted(t *testing.T) {
	r := open(t, vfs.NewMem())
	k, _ := r.Key("a")
	encoded, _ := json.Marshal(k.Secret())
	text := fmt.Appendf(encoded, "%v %+[1]v %#[1]v %[1]s %[1]x %[1]d", []any{r, k, k.Secret(), k.Secret().Derive("x")})
	for _, form := range []string{"%s", "%x", "%d"} {
		if bytes.Contains(text, bytes.Trim(fmt.Appendf(nil, form, k.secret[:6]), "[]")) {
			t.Errorf("a key shows in %s", text)
		}
	}
}
