package policy

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
)

// Ratio is an exact share from 0 to 1. The zero value is 0.
type Ratio struct {
	share *big.Rat
}

const maxDecimals = 30

var (
	decimal = regexp.MustCompile(`^[-+]?(\d{1,30}\.?\d{0,30}|\.\d{1,30})([eE][-+]?\d{1,2})?$`)
	one     = big.NewRat(1, 1)
	hundred = big.NewRat(100, 1)
)

// ParseRatio reads a buffer ratio, such as 0.25 or 25%. It is at least 0 and below 1.
func ParseRatio(text string) (Ratio, error) {
	ratio, err := parseShare(text)
	if err == nil {
		err = ratio.checkBuffer()
	}
	if err != nil {
		return Ratio{}, err
	}
	return ratio, nil
}

func parseShare(text string) (Ratio, error) {
	text = strings.TrimSpace(text)
	number, percent := strings.CutSuffix(text, "%")
	number = strings.TrimSpace(number)
	if !decimal.MatchString(number) {
		return Ratio{}, fmt.Errorf("%.40q is not a ratio: write one such as 0.25 or 25%%", text)
	}
	share, _ := new(big.Rat).SetString(number)
	switch {
	case percent:
		share.Quo(share, hundred)
	case share.Cmp(one) > 0 && share.Cmp(hundred) < 0:
		return Ratio{}, fmt.Errorf("%s is more than the whole: write %s%% or %s", number, number, Ratio{share.Quo(share, hundred)})
	}
	if share.Sign() < 0 || share.Cmp(one) > 0 {
		return Ratio{}, fmt.Errorf("%.80s is not between 0 and 1 (100%%): write a ratio such as 0.25 or 25%%", text)
	}
	if decimals, _ := share.FloatPrec(); decimals > maxDecimals {
		return Ratio{}, fmt.Errorf("%.80s has more than %d decimals: round it", text, maxDecimals)
	}
	return Ratio{share}, nil
}

func (r Ratio) checkBuffer() error {
	if r.Rat().Cmp(one) == 0 {
		return errors.New("must be below 1 (100%), or no room is left for pods: for one percent, write 1%")
	}
	return nil
}

// Rat returns the share as a fraction.
func (r Ratio) Rat() *big.Rat {
	if r.share == nil {
		return new(big.Rat)
	}
	return new(big.Rat).Set(r.share)
}

// String returns the share as a decimal.
func (r Ratio) String() string {
	share := r.Rat()
	decimals, _ := share.FloatPrec()
	return share.FloatString(decimals)
}

// MarshalText writes what UnmarshalText reads.
func (r Ratio) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads a decimal or a percentage.
func (r *Ratio) UnmarshalText(text []byte) (err error) {
	*r, err = parseShare(string(text))
	return err
}
