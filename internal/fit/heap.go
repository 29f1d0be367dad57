package fit

type ranked struct {
	emptiness float64
	node      int
}

func (r ranked) before(other ranked) bool {
	return r.emptiness > other.emptiness || r.emptiness == other.emptiness && r.node < other.node
}

// emptiestFirst is a binary heap. It is the planner's innermost loop, which is why
// it does not go through container/heap's interface.
type emptiestFirst []ranked

func (h *emptiestFirst) push(rising ranked) {
	*h = append(*h, rising)
	h.rise(len(*h)-1, rising)
}

func (h *emptiestFirst) pop() ranked {
	top, last := (*h)[0], (*h)[len(*h)-1]
	if *h = (*h)[:len(*h)-1]; len(*h) > 0 {
		h.replaceTop(last)
	}
	return top
}

// replaceTop goes all the way down and then back up, since the new one mostly belongs near the bottom.
func (h emptiestFirst) replaceTop(with ranked) {
	i := 0
	for child := 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].before(h[child]) {
			child++
		}
		h[i] = h[child]
	}
	h.rise(i, with)
}

func (h emptiestFirst) rise(i int, rising ranked) {
	for ; i > 0 && rising.before(h[(i-1)/2]); i = (i - 1) / 2 {
		h[i] = h[(i-1)/2]
	}
	h[i] = rising
}
