package release

import "sync"

// cachedCells bounds each of a cache's two generations, at some tens of megabytes.
const cachedCells = 50_000

// cache keeps the releases that were last made or read, since dashboards ask for
// the same ones again and again. A release never changes, and neither may its readers.
//
// When the young generation is full it becomes the old one, and the old one is dropped.
type cache struct {
	mu         sync.Mutex
	young, old map[string]record
	cells      int // in young
}

func (c *cache) get(key string) (record, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, ok := c.young[key]
	if !ok {
		r, ok = c.old[key]
	}
	return r, ok
}

func (c *cache) put(key string, r record) {
	size := len(r.Cells) + 5 // what even an empty one takes
	if size > cachedCells {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cells += size
	if c.cells > cachedCells || c.young == nil {
		c.old = c.young
		c.young = map[string]record{}
		c.cells = size
	}
	c.young[key] = r
}

func (c *cache) forget(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.young, key)
	delete(c.old, key)
}
