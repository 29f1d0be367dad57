package snapshot

import (
	"encoding/binary"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// unread names the fields of a message that no record needs, by their numbers, which the API never changes.
// A field that maps to nothing is left out whole.
type unread map[protowire.Number]unread

var (
	unreadInMetadata  = unread{17: nil} // managedFields
	unreadInContainer = unread{
		3: nil, 4: nil, // command, args
		7: nil, 19: nil, // env, envFrom
		10: nil, 11: nil, 22: nil, // probes
		9: nil, 12: nil, 15: nil, // volumeMounts, lifecycle, securityContext
	}
	unreadInPod  = unread{1: unreadInMetadata, 2: {2: unreadInContainer, 20: unreadInContainer}}
	unreadInNode = unread{1: unreadInMetadata, 3: {8: nil}} // status.images
)

// unreadIn covers most of the bytes of pods and nodes. Decoding them would double the garbage of a list.
func unreadIn(object metav1.Object) unread {
	switch object.(type) {
	case *corev1.Pod:
		return unreadInPod
	case *corev1.Node:
		return unreadInNode
	}
	return nil
}

// appendRest appends an encoded message without those fields.
func (u unread) appendRest(rest, message []byte) ([]byte, error) {
	for len(message) > 0 {
		number, wireType, length := protowire.ConsumeField(message)
		if length < 0 {
			return nil, protowire.ParseError(length)
		}
		field := message[:length]
		message = message[length:]
		switch inner, named := u[number]; {
		case !named || wireType != protowire.BytesType:
			rest = append(rest, field...)
		case inner != nil:
			_, _, tagLength := protowire.ConsumeTag(field)
			value, _ := protowire.ConsumeBytes(field[tagLength:])
			rest = append(rest, field[:tagLength]...)
			start := len(rest)
			var err error
			if rest, err = inner.appendRest(rest, value); err != nil {
				return nil, err
			}
			var size [binary.MaxVarintLen64]byte
			rest = slices.Insert(rest, start, protowire.AppendVarint(size[:0], uint64(len(rest)-start))...)
		}
	}
	return rest, nil
}
