package worker

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"unicode/utf8"
)

type jsonCodec[V any] struct{}

func (jsonCodec[V]) Append(dst []byte, value V) ([]byte, error) {
	encoded, err := json.Marshal(value)
	// Marshal puts U+FFFD for bytes that are not UTF-8. Only a value that has one is
	// looked into, since it may have been there before.
	if bytes.Contains(encoded, []byte(`\ufffd`)) || bytes.Contains(encoded, []byte("\ufffd")) {
		err = checkUTF8(reflect.ValueOf(value))
	}
	return append(dst, encoded...), err
}

func (jsonCodec[V]) Decode(data []byte) (value V, err error) {
	err = json.Unmarshal(data, &value)
	return value, err
}

func (c jsonCodec[V]) AppendText(dst []byte, value V) ([]byte, error) { return c.Append(dst, value) }

// checkUTF8 looks at the strings of a value that json.Marshal has accepted.
func checkUTF8(value reflect.Value) error {
	if !value.IsValid() || marshalsItself(value.Type()) {
		return nil
	}
	if value.Kind() == reflect.String && !utf8.ValidString(value.String()) {
		return fmt.Errorf("the string %.40q is not UTF-8, and JSON cannot hold it; "+
			"give the input's --encoding, or keep it in a []byte", value.String())
	}
	for _, part := range marshaledParts(value) {
		if err := checkUTF8(part); err != nil {
			return err
		}
	}
	return nil
}

func marshalsItself(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[json.Marshaler]()) ||
		pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

func marshaledParts(value reflect.Value) (parts []reflect.Value) {
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface:
		parts = append(parts, value.Elem())
	case reflect.Slice, reflect.Array:
		if value.Type().Elem().Kind() == reflect.Uint8 {
			return nil
		}
		for _, element := range value.Seq2() {
			parts = append(parts, element)
		}
	case reflect.Map:
		for key, element := range value.Seq2() {
			parts = append(parts, key, element)
		}
	case reflect.Struct:
		for field, element := range value.Fields() {
			if (field.IsExported() || field.Anonymous) && field.Tag.Get("json") != "-" {
				parts = append(parts, element)
			}
		}
	default:
	}
	return parts
}
