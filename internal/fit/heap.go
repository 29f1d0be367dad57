package fit

type ranked struct {
	emptiness float64
	node      int
}

func (r ranked) before(other ranked) bool {
	return r.emptiness > other.emptiness || r.emptiness == other.emptiness && r.node < other.node
}

// emptiestFirst is a binary heap. Sinking is the planner's innermost loop, which is why
// it does not go through container/heap's interface.
type emptiestFirst []ranked

func (h emptiestFirst) init() {
	for i := len(h)/2 - 1; i >= 0; i-- {
		h.sink(i)
	}
}

func (h emptiestFirst) sink(i int) {
	sinking := h[i]
	for child := 2*i + 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].before(h[child]) {
			child++
		}
		if !h[child].before(sinking) {
			break
		}
		h[i] = h[child]
	}
	h[i] = sinking
}
