package gate

import "sync"

// A table holds a value for each recently used key, and never more than twice
// its size: when the young half is full, the old half is forgotten.
type table[K comparable, V any] struct {
	size       int
	mu         sync.Mutex
	young, old map[K]*V
}

func newTable[K comparable, V any](size int) *table[K, V] {
	return &table[K, V]{size: size, young: map[K]*V{}}
}

// get returns the key's value, which begins as the zero value.
func (t *table[K, V]) get(key K) *V {
	t.mu.Lock()
	defer t.mu.Unlock()
	v := t.young[key]
	if v != nil {
		return v
	}
	if v = t.old[key]; v == nil {
		v = new(V)
	}
	if len(t.young) >= t.size {
		t.young, t.old = map[K]*V{}, t.young
	}
	t.young[key] = v
	return v
}
