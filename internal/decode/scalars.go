package decode

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Scalars reads numbers, booleans, quantities and durations, quoted or not.
var Scalars = json.JoinUnmarshalers(
	Scalar(parseBool), Scalar(parseInt[int32]), Scalar(parseInt[int64]),
	Scalar(parseFloat), Scalar(parseQuantity), Scalar(parseDuration),
)

// Optionals refuses an optional scalar that is left blank, which would else pass for unset.
// It is for files that people write: the API's own objects use null that way.
var Optionals = json.JoinUnmarshalers(
	Optional(parseBool), Optional(parseInt[int32]), Optional(parseFloat), Optional(parseDuration),
)

// Optional is Scalar for a *T.
func Optional[T any](parse func(string) (T, error)) *json.Unmarshalers {
	return Scalar(func(text string) (*T, error) {
		value, err := parse(text)
		return &value, err
	})
}

// Scalar reads a T from the text of a single value.
func Scalar[T any](parse func(string) (T, error)) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, into *T) error {
		if kind := decoder.PeekKind(); kind == '{' || kind == '[' {
			return errors.Join(fmt.Errorf("want a single value, got %s", describe(kind)), decoder.SkipValue())
		}
		token, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		if token.Kind() == 'n' {
			return errors.New("has no value: give one, or remove the line")
		}
		*into, err = parse(strings.TrimSpace(token.String()))
		return err
	})
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%.40q is not true or false", text)
}

func parseInt[T int32 | int64](text string) (T, error) {
	n, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 64)
	if errors.Is(err, strconv.ErrRange) || int64(T(n)) != n {
		return 0, fmt.Errorf("%.40q is out of range", text)
	} else if err != nil {
		return 0, fmt.Errorf("%.40q is not a whole number: write digits only, such as 20", text)
	}
	return T(n), nil
}

func parseFloat(text string) (float64, error) {
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a number: write one such as 0.38, with no unit", text)
	}
	return f, nil
}

func parseDuration(text string) (metav1.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil {
		return metav1.Duration{}, fmt.Errorf("%.40q is not a duration: write one such as 30s, 15m or 48h", text)
	}
	return metav1.Duration{Duration: d}, nil
}

var (
	// The library's parser expands 1e-999999999 digit by digit.
	hugeExponent = regexp.MustCompile(`[eE][-+]?\d{3}`)
	// It also takes a unit with no number for zero.
	leadingNumber = regexp.MustCompile(`^[-+]?\.?\d`)
	byteUnit      = regexp.MustCompile(`(?i)^(\d*\.?\d+)([KMGTP])i?B?$`)
)

func parseQuantity(text string) (resource.Quantity, error) {
	if len(text) > 64 || hugeExponent.MatchString(text) {
		return resource.Quantity{}, fmt.Errorf("%.40q is out of range", text)
	}
	if leadingNumber.MatchString(text) {
		if quantity, err := resource.ParseQuantity(text); err == nil {
			return quantity, nil
		}
	}
	return resource.Quantity{}, fmt.Errorf("%q is not a quantity: write %s", text, mendQuantity(text))
}

func mendQuantity(text string) string {
	joined := strings.Join(strings.Fields(text), "")
	if leadingNumber.MatchString(joined) && !hugeExponent.MatchString(joined) {
		if _, err := resource.ParseQuantity(joined); err == nil {
			return joined
		}
	}
	if parts := byteUnit.FindStringSubmatch(joined); parts != nil {
		return parts[1] + strings.ToUpper(parts[2]) + "i"
	}
	return "one such as 4, 500m or 8Gi"
}
