package guard

import (
	"bytes"
	"fmt"
	"strconv"
)

// Parsing or adding quantities computes ten to the power of their exponents, and takes time by the square of their digits.
const (
	maxDigits, maxExponent = 100, 100
	limits                 = "at most 100 digits and an exponent from -100 to 100"
)

type quantityRange int

const (
	inRange quantityRange = iota
	tooLarge
	tooFine
)

// rangeOf reads text as resource.ParseQuantity does. What that refuses at once may count as in range.
func rangeOf(text []byte) quantityRange {
	whole, rest := cutDigits(bytes.TrimLeft(text, "+-0"))
	var fraction []byte
	if len(rest) > 0 && rest[0] == '.' {
		fraction, rest = cutDigits(rest[1:])
	}
	var exponent int32
	if len(rest) > 1 && (rest[0] == 'e' || rest[0] == 'E') {
		if parsed, err := strconv.ParseInt(string(rest[1:]), 10, 64); err == nil {
			exponent = int32(parsed) // It wraps there too, so a cluster can hold 1e-4294967296, which is 1.
		}
	}
	switch {
	case exponent < -maxExponent || len(fraction) > maxDigits || exponent > maxExponent && len(whole)+len(bytes.Trim(fraction, "0")) == 0:
		return tooFine
	case exponent > maxExponent || len(whole) > maxDigits:
		return tooLarge
	default:
		return inRange
	}
}

func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isAlphanumeric(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' }

// mentionsOutOfRange spares nearly all input a second parse. It looks at each word, wherever that stands.
func mentionsOutOfRange(text []byte) bool {
	start := 0
	for i := 0; i <= len(text); i++ {
		if i < len(text) && (isAlphanumeric(text[i]) || text[i] == '.' || text[i] == '-' || text[i] == '+') {
			continue
		}
		if i-start >= len(Ceiling) && text[start] <= '9' && rangeOf(text[start:i]) != inRange {
			return true
		}
		start = i + 1
	}
	return false
}

// checkNumber takes only what a float cannot hold, since any float can stand in a tenant's custom resource.
func checkNumber(text string) error {
	if rangeOf([]byte(text)) != tooFine {
		return nil
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil && number == 0 {
		return fmt.Errorf("%.40s would be read as 0; write a number with %s", text, limits)
	}
	return nil
}
