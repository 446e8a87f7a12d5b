package limit

// A list is doubly linked through nodes that live inside its values, so that
// admitting a request allocates nothing.
type list[T any] struct {
	front, back *node[T]
	len         int
}

type node[T any] struct {
	prev, next *node[T]
	value      *T
}

func (l *list[T]) pushBack(n *node[T], value *T) { l.link(n, value, l.back, nil) }

func (l *list[T]) pushFront(n *node[T], value *T) { l.link(n, value, nil, l.front) }

func (l *list[T]) link(n *node[T], value *T, prev, next *node[T]) {
	*n = node[T]{prev: prev, next: next, value: value}
	l.join(prev, n)
	l.join(n, next)
	l.len++
}

func (l *list[T]) remove(n *node[T]) {
	l.join(n.prev, n.next)
	*n = node[T]{}
	l.len--
}

func (l *list[T]) join(prev, next *node[T]) {
	if prev == nil {
		l.front = next
	} else {
		prev.next = next
	}
	if next == nil {
		l.back = prev
	} else {
		next.prev = prev
	}
}
