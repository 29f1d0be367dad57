package snapshot

import (
	"encoding/json"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var twoPods = corev1.PodList{
	ListMeta: metav1.ListMeta{ResourceVersion: "7", Continue: "next"},
	Items:    []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, {ObjectMeta: metav1.ObjectMeta{Name: "b"}}},
}

func podPage(names *[]string) *page {
	return &page{
		blank: func() metav1.Object { return &corev1.Pod{} },
		each:  func(object metav1.Object) { *names = append(*names, object.GetName()) },
	}
}

func TestPageReadsJSON(t *testing.T) {
	var names []string
	p := podPage(&names)
	if err := p.UnmarshalJSON(value(json.Marshal(twoPods))); err != nil || p.meta.Continue != "next" || !slices.Equal(names, []string{"a", "b"}) {
		t.Fatalf("got %v and %+v, %v", names, p.meta, err)
	}
}

// FuzzPage holds our reader to the generated one.
func FuzzPage(f *testing.F) {
	f.Add(value(twoPods.Marshal()))
	f.Add([]byte("\x92\x00\x00")) // An item whose tag is longer than it need be.
	f.Fuzz(func(t *testing.T, data []byte) {
		var got, want []string
		var list corev1.PodList
		p := podPage(&got)
		if p.Unmarshal(data) != nil {
			return
		}
		if err := list.Unmarshal(data); err != nil {
			t.Fatalf("we read what is not a list: %v", err)
		}
		for _, pod := range list.Items {
			want = append(want, pod.Name)
		}
		if !slices.Equal(got, want) || p.meta.Continue != list.Continue || p.meta.ResourceVersion != list.ResourceVersion {
			t.Fatalf("got %v and %+v, want %v and %+v", got, p.meta, want, list.ListMeta)
		}
	})
}
