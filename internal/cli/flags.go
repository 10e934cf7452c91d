package cli

import (
	"encoding"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// budgetFlag adds --budget, which stays nil unless given, since zero is a budget too.
func budgetFlag(f *pflag.FlagSet, usd **float64, usage string) {
	f.Func("budget", usage, func(value string) error {
		amount, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(value), "$"), 64)
		if err != nil {
			return errors.New("write dollars as a plain number with a decimal point, such as 0.50")
		}
		*usd = &amount
		return nil
	})
}

// wordFlag adds a flag whose value is one of a few words.
func wordFlag(f *pflag.FlagSet, word encoding.TextUnmarshaler, name, usage string) {
	f.Func(name, usage, func(value string) error { return word.UnmarshalText([]byte(value)) })
}
