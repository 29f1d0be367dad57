package snapshot

import (
	"encoding/json"
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Every list type of Kubernetes has these two fields.
const (
	listMetadataField protowire.Number = 1
	listItemsField    protowire.Number = 2
)

var errNotAList = errors.New("the answer is not a list")

type protoMessage interface{ Unmarshal([]byte) error }

// page is a list that hands over each item as it is decoded, and keeps none.
// Decoded pods are several times their encoded size.
type page struct {
	metav1.TypeMeta
	meta  metav1.ListMeta
	blank func() metav1.Object
	each  func(metav1.Object)
}

func (p *page) DeepCopyObject() runtime.Object { return new(*p) }
func (p *page) Reset()                         { p.meta = metav1.ListMeta{} }

// Unmarshal is what client-go calls for an answer in protobuf.
func (p *page) Unmarshal(data []byte) error {
	for len(data) > 0 {
		field, wireType, tagLength := protowire.ConsumeTag(data)
		if tagLength < 0 || wireType != protowire.BytesType {
			return errNotAList
		}
		value, length := protowire.ConsumeBytes(data[tagLength:])
		if length < 0 {
			return protowire.ParseError(length)
		}
		data = data[tagLength+length:]
		switch field {
		case listMetadataField:
			if err := p.meta.Unmarshal(value); err != nil {
				return err
			}
		case listItemsField:
			item := p.blank()
			if err := item.(protoMessage).Unmarshal(value); err != nil {
				return err
			}
			p.each(item)
		}
	}
	return nil
}

// UnmarshalJSON is what it calls for one in JSON, as some gateways give.
func (p *page) UnmarshalJSON(data []byte) error {
	var list struct {
		Metadata metav1.ListMeta   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	if err := json.Unmarshal(data, &list); err != nil {
		return err
	}
	p.meta = list.Metadata
	for _, encoded := range list.Items {
		item := p.blank()
		if err := json.Unmarshal(encoded, item); err != nil {
			return err
		}
		p.each(item)
	}
	return nil
}
