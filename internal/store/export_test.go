package store

// SetFormat makes the next commit claim another format.
func SetFormat(s *Store, format int) { s.meta.Format = format }
