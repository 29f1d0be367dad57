package report

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
)

const maxTextRunes = 2000

// shorten returns a copy of a value in which no slice or map has more than limit entries, and no text is long.
// It goes by reflection, so that no field which the status gains can escape the bound.
func shorten(value reflect.Value, limit int) reflect.Value {
	short := reflect.New(value.Type()).Elem()
	if short.Set(value); value.IsZero() {
		return short
	}
	switch value.Kind() {
	case reflect.String:
		short.SetString(fmt.Sprintf("%.*s", maxTextRunes, value.String()))
	case reflect.Pointer:
		short.Set(shorten(value.Elem(), limit).Addr())
	case reflect.Struct:
		for i := range value.NumField() {
			if field := short.Field(i); field.CanSet() {
				field.Set(shorten(field, limit))
			}
		}
	case reflect.Slice:
		length := min(value.Len(), limit)
		short.Set(reflect.MakeSlice(value.Type(), length, length))
		for i := range length {
			short.Index(i).Set(shorten(value.Index(i), limit))
		}
	case reflect.Map:
		keys := value.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) })
		short.Set(reflect.MakeMap(value.Type()))
		for _, key := range keys[:min(len(keys), limit)] {
			short.SetMapIndex(key, shorten(value.MapIndex(key), limit))
		}
	}
	return short
}
