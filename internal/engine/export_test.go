package engine

// IsAwaitingACut reports whether a commit keeps new batches from being bounded.
func (d *Dataset) IsAwaitingACut() bool {
	if !d.bounding.TryRLock() {
		return true
	}
	d.bounding.RUnlock()
	return false
}
