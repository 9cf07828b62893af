package store

import (
	"errors"
	"fmt"
)

// checkPresent refuses a store whose records are gone while its ledger head is
// there. It makes nothing in the data folder, which may yet be put back.
func (o Options) checkPresent() (err error) {
	if o.exists(o.Dir, pebbleDir) {
		return nil
	}
	id, _, err := o.findID()
	if id == "" || err != nil {
		return err
	}
	ring, err := o.ring(id)
	if err != nil {
		return err
	}
	head, err := readHead(o.files(), ring.Dir)
	// Another process may have made the store, and committed, since the first look.
	if err != nil || head.Commits == 0 || o.exists(o.Dir, pebbleDir) {
		return err
	}
	// A service that has lost its folder while running still has the ledger, and can be asked.
	probe := &Store{fs: o.files()}
	if err := probe.lock(ring.Dir); err != nil {
		return err
	}
	return errors.Join(o.gone(ring.Dir), probe.Close())
}

// gone is the refusal of a data folder that has been deleted or emptied.
func (o Options) gone(keysDir string) *NeedsRecovery {
	config := ""
	if o.ConfigFile != "" {
		config = " -c " + o.ConfigFile
	}
	return &NeedsRecovery{
		Why: fmt.Sprintf("the store in %s is gone or empty, and so behind the ledger head in %s", o.Dir, keysDir),
		advice: fmt.Sprintf(`A new ledger would give back all the budget that was spent. Do one of these:
  If the folder has moved, put it back, or correct data_dir or keys.dir.
  If there is a backup: noisefloor restore%[1]s BACKUP
  To go on with the ledger, but without the releases: noisefloor recover%[1]s
  If you are only trying things out, and nobody relies on the promise: noisefloor start-afresh%[1]s --forget-ledger`, config),
	}
}
