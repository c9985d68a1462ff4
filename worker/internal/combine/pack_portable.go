//go:build !(amd64 || arm64) || race || asan || purego

package combine

// Pack leaves every key to Table.Add.
func Pack([]byte) (Key, bool) { return Key{}, false }
