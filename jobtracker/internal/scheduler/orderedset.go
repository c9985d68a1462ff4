package scheduler

import (
	"container/list"
	"iter"
	"slices"
)

// An orderedSet keeps its items in the order in which they were added, so that
// walking it is deterministic. The zero value is empty, and only that may be copied.
type orderedSet[T comparable] struct {
	order    list.List
	elements map[T]*list.Element
}

func (s *orderedSet[T]) len() int { return len(s.elements) }

func (s *orderedSet[T]) has(item T) bool { return s.elements[item] != nil }

func (s *orderedSet[T]) first() T { return s.order.Front().Value.(T) }

// add leaves an item that is already there in its place.
func (s *orderedSet[T]) add(item T) { s.keep(item, true) }

func (s *orderedSet[T]) remove(item T) { s.keep(item, false) }

// keep adds or removes an item.
func (s *orderedSet[T]) keep(item T, member bool) {
	switch element := s.elements[item]; {
	case member && s.elements == nil:
		s.elements = map[T]*list.Element{item: s.order.PushBack(item)}
	case member && element == nil:
		s.elements[item] = s.order.PushBack(item)
	case !member && element != nil:
		s.order.Remove(element)
		delete(s.elements, item)
	}
}

// all walks the set, which must not change meanwhile.
func (s *orderedSet[T]) all() iter.Seq[T] {
	return func(yield func(T) bool) {
		for e := s.order.Front(); e != nil && yield(e.Value.(T)); {
			e = e.Next()
		}
	}
}

// snapshot returns the items, for a walk that changes the set.
func (s *orderedSet[T]) snapshot() []T { return slices.Collect(s.all()) }
