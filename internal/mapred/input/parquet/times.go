package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

const (
	secondsInDay     = 24 * 60 * 60
	julianDayOfEpoch = 2440588
)

// temporalFormat writes dates, times and intervals without quotes. It is nil for other types.
func temporalFormat(f *field) formatValue {
	unit, inUTC := time.Microsecond, false
	switch t := f.LogicalType.Value.(type) {
	case *format.TimeType:
		unit, inUTC = t.Unit.Value.Duration(), t.IsAdjustedToUTC
	case *format.TimestampType:
		unit, inUTC = t.Unit.Value.Duration(), t.IsAdjustedToUTC
	default:
		if marked[noLogicalType](f, deprecated.TimeMillis, deprecated.TimestampMillis) {
			unit = time.Millisecond
		}
	}
	zone, perSecond := "", int64(time.Second/unit)
	if inUTC {
		zone = "+00"
	}
	switch physical := f.Type.V; {
	case physical == format.Int96:
		return appendInt96
	case f.TypeLength.V == 12 && marked[noLogicalType](f, deprecated.Interval):
		return appendInterval
	case physical == format.Int32 && marked[*format.DateType](f, deprecated.Date):
		return orInfinity(math.MaxInt32, func(out []byte, days int64) []byte {
			return appendDate(out, time.Unix(days*secondsInDay, 0))
		})
	case physical == format.Int64 && marked[*format.TimestampType](f, deprecated.TimestampMillis, deprecated.TimestampMicros):
		return orInfinity(math.MaxInt64, func(out []byte, n int64) []byte {
			return append(appendTimestamp(out, time.Unix(n/perSecond, n%perSecond*int64(unit))), zone...)
		})
	case (physical == format.Int32 || physical == format.Int64) && marked[*format.TimeType](f, deprecated.TimeMillis, deprecated.TimeMicros):
		return func(out, value []byte) []byte {
			n := signed(value)
			if n < 0 || n > secondsInDay*perSecond {
				f.refuse("has a time that is outside the day")
			}
			return append(appendClock(out, time.Duration(n)*unit), zone...)
		}
	}
	return nil
}

// orInfinity gives the largest number and its negative the meaning that they have in DuckDB.
func orInfinity(largest int64, finite func(out []byte, n int64) []byte) formatValue {
	return func(out, value []byte) []byte {
		switch signed(value) {
		case largest:
			return append(out, "infinity"...)
		case -largest:
			return append(out, "-infinity"...)
		}
		return finite(out, signed(value))
	}
}

// appendInt96 counts in microseconds, whose overflow undoes Spark's in the most distant years.
func appendInt96(out, value []byte) []byte {
	nanoseconds, days := signed(value[:8]), signed(value[8:])-julianDayOfEpoch
	return appendTimestamp(out, time.UnixMicro(days*secondsInDay*1e6+nanoseconds/1e3).Add(time.Duration(nanoseconds%1e3)))
}

func appendInterval(out, value []byte) []byte {
	months, days := binary.LittleEndian.Uint32(value), binary.LittleEndian.Uint32(value[4:])
	for i, n := range []uint32{months / 12, months % 12, days} {
		if unit := []string{"year", "month", "day"}[i]; n == 1 {
			out = fmt.Appendf(out, "1 %s ", unit)
		} else if n > 1 {
			out = fmt.Appendf(out, "%d %ss ", n, unit)
		}
	}
	milliseconds := binary.LittleEndian.Uint32(value[8:])
	if milliseconds == 0 && months|days != 0 {
		return out[:len(out)-1]
	}
	return appendClock(out, time.Duration(milliseconds)*time.Millisecond)
}

func appendTimestamp(out []byte, t time.Time) []byte {
	seconds := (t.Unix()%secondsInDay + secondsInDay) % secondsInDay
	return appendClock(append(appendDate(out, t), ' '), time.Duration(seconds*1e9+int64(t.Nanosecond())))
}

func appendDate(out []byte, t time.Time) []byte {
	year, month, day := t.UTC().Date()
	if year < 1 {
		return fmt.Appendf(out, "%04d-%02d-%02d (BC)", 1-year, month, day)
	}
	out = appendPair(appendPair(out, year/100), year%100)
	return appendPair(append(appendPair(append(out, '-'), int(month)), '-'), day)
}

func appendClock(out []byte, d time.Duration) []byte {
	out = append(appendPair(out, int(d/time.Hour)), ':')
	out = append(appendPair(out, int(d/time.Minute%60)), ':')
	out = appendPair(out, int(d/time.Second%60))
	if d%time.Second == 0 {
		return out
	}
	point := len(out)
	out = strconv.AppendInt(out, int64(time.Second+d%time.Second), 10) // The leading 1 keeps the zeros.
	out[point] = '.'
	return bytes.TrimRight(out, "0")
}

// appendPair writes at least two digits.
func appendPair(out []byte, n int) []byte {
	if n > 99 {
		return strconv.AppendInt(out, int64(n), 10)
	}
	return append(out, byte('0'+n/10), byte('0'+n%10))
}
