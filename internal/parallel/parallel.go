// Package parallel asks many things at once.
package parallel

import "sync"

// Each calls f on all the items at once, so that a sick one delays no other.
func Each[In, Out any](items []In, f func(In) Out) []Out {
	results := make([]Out, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() { results[i] = f(item) })
	}
	group.Wait()
	return results
}
