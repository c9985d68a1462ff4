package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A unit is a form of value.
type unit[T any] struct {
	name  string
	parse func(string) (T, error)
}

var text = unit[string]{"text", func(value string) (string, error) { return value, nil }}

var list = unit[[]string]{"comma list", func(value string) ([]string, error) { return splitList(value), nil }}

func splitList(value string) []string {
	var items []string
	for item := range strings.SplitSeq(value, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

var boolean = unit[bool]{"true or false", func(value string) (bool, error) {
	yes, err := strconv.ParseBool(strings.ToLower(strings.TrimSpace(value)))
	if err != nil {
		return false, errors.New("want true or false")
	}
	return yes, nil
}}

func oneOf(choices ...string) unit[string] {
	name := strings.Join(choices, " or ")
	return unit[string]{name, func(value string) (string, error) {
		if !slices.Contains(choices, value) {
			return "", errors.New("want " + name)
		}
		return value, nil
	}}
}

func count(least, most int) unit[int] {
	return unit[int]{"number", func(value string) (int, error) {
		n, err := strconv.Atoi(strings.TrimSpace(value))
		switch {
		case err == nil && least <= n && n <= most:
			return n, nil
		case most == math.MaxInt:
			return 0, fmt.Errorf("want a whole number of at least %d", least)
		}
		return 0, fmt.Errorf("want a whole number from %d to the limit of %d", least, most)
	}}
}

func atLeast(least int) unit[int] { return count(least, math.MaxInt) }

func decimal(most float64) unit[float64] {
	return unit[float64]{"decimal", func(value string) (float64, error) {
		x, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
		if err == nil && 0 <= x && x <= most {
			return x, nil
		}
		return 0, fmt.Errorf("want a number from 0 to %g", most)
	}}
}

var unitNames = map[time.Duration]string{
	time.Millisecond: "ms", time.Second: "s", time.Minute: "minutes", time.Hour: "hours",
}

// duration reads "10s", or a bare number in the unit of Hadoop's key.
func duration(bare, least time.Duration) unit[time.Duration] {
	return unit[time.Duration]{"time, or " + unitNames[bare], func(value string) (time.Duration, error) {
		value = strings.TrimSpace(value)
		d, err := time.ParseDuration(value)
		if n, notBare := strconv.ParseUint(value, 10, 63); notBare == nil {
			const forever = 100 * 365 * 24 * time.Hour
			d, err = min(time.Duration(n), forever/bare)*bare, nil
		}
		if err != nil || d < least {
			return 0, fmt.Errorf("want a time of at least %v, such as 500ms, 10s or a number of %s",
				least, unitNames[bare])
		}
		return d, nil
	}}
}

// interval is a time that cannot be zero, and delay one that can. Both count in ms.
var interval, delay = duration(time.Millisecond, time.Millisecond), duration(time.Millisecond, 0)

// seconds is a delay that Hadoop has no key for.
var seconds = duration(time.Second, 0)

// size reads "64KiB", or a bare number of units of the given size.
func size(bare, least, most int64) unit[int64] {
	bareName := map[int64]string{1: "bytes", 1 << 10: "KiB", 1 << 20: "MiB"}[bare]
	return unit[int64]{"size, or " + bareName, func(value string) (int64, error) {
		value = strings.ToLower(strings.TrimSpace(value))
		suffix := strings.TrimLeft(value, "0123456789")
		scale := map[string]int64{
			"": bare, "b": 1, "k": 1 << 10, "kib": 1 << 10, "m": 1 << 20, "mib": 1 << 20,
			"g": 1 << 30, "gib": 1 << 30, "t": 1 << 40, "tib": 1 << 40,
		}[strings.TrimSpace(suffix)]
		n, err := strconv.ParseInt(strings.TrimSuffix(value, suffix), 10, 64)
		if err != nil || scale == 0 {
			return 0, fmt.Errorf("want a size such as 64KiB, 128MiB or a number of %s", bareName)
		}
		if n > most/scale || n*scale < least {
			return 0, fmt.Errorf("want a size from %s to %s", FormatSize(least), FormatSize(most))
		}
		return n * scale, nil
	}}
}

// FormatSize writes a number of bytes for people: "512 B", "1.5 MiB".
func FormatSize(bytes int64) string {
	scaled, unit := float64(bytes), 0
	for ; scaled >= 1024; unit++ {
		scaled /= 1024
	}
	symbol := [...]string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}[unit]
	return strings.TrimSuffix(fmt.Sprintf("%.1f", scaled), ".0") + " " + symbol
}
