// Command vet is "go vet" without the compiler: it takes types from source. For another
// system, whose packages no test has compiled, that is several times quicker.
package main

import (
	"golang.org/x/tools/go/analysis/multichecker"
	"golang.org/x/tools/go/analysis/suite/vet"
)

func main() { multichecker.Main(vet.Suite...) }
