package compat

import (
	"go/constant"
	"regexp"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
)

// publicName matches annotations and labels, our ConfigMaps and their keys, and the reasons of events and conditions that no JSON has.
var publicName = regexp.MustCompile(`^((bufferkeeper\.io|cluster-autoscaler\.kubernetes\.io)/[\w-]+` +
	`|buffer-keeper-\w+|\w+\.(json|yaml)|paused|Buffer[A-Z]\w+|\w*Provisioning)$`)

func TestAnnotationsAndOtherNames(t *testing.T) {
	names := sets.New[string]()
	for _, expression := range loadProduct(t).info.Types {
		if value := expression.Value; value != nil && value.Kind() == constant.String && publicName.MatchString(constant.StringVal(value)) {
			names.Insert(constant.StringVal(value))
		}
	}
	wantKept(t, "names.txt", names)
}
