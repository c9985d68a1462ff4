package dashboard

import (
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/mrmini/mrmini/internal/base/printable"
)

// An object is JSON for a page.
type object = map[string]any

// objectOf gives a page a message, with every field under its JSON name, set or not.
// Users' text and bytes are made printable, and an enum is its name in lower case.
func objectOf(message proto.Message) object {
	m, view := message.ProtoReflect(), object{}
	for i := range m.Descriptor().Fields().Len() {
		field := m.Descriptor().Fields().Get(i)
		if !field.IsList() {
			view[field.JSONName()] = valueOf(field, m.Get(field))
			continue
		}
		list := m.Get(field).List()
		items := make([]any, list.Len())
		for n := range items {
			items[n] = valueOf(field, list.Get(n))
		}
		view[field.JSONName()] = items
	}
	return view
}

func valueOf(field protoreflect.FieldDescriptor, value protoreflect.Value) any {
	switch v := value.Interface().(type) {
	case protoreflect.Message:
		return objectOf(v.Interface())
	case protoreflect.EnumNumber:
		return strings.ToLower(string(field.Enum().Values().ByNumber(v).Name()))
	case string:
		return printable.Line(v)
	case []byte:
		return printable.Line(v)
	case int64:
		if max(v, -v) > 1<<53 { // A JavaScript number has no more bits.
			return strconv.FormatInt(v, 10)
		}
	}
	return value.Interface()
}
