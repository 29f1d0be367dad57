package decode

import "k8s.io/apimachinery/pkg/api/resource"

// Bool reads a table's cell as a YAML file's boolean is read.
func Bool(text string) (bool, error) { return parseBool(text) }

// Quantity reads a table's cell as a YAML file's quantity is read.
func Quantity(text string) (resource.Quantity, error) { return parseQuantity(text) }
