package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/examples"
)

// furtherInput is the flag that respellInputs gives to B and C in "--input A B C".
const furtherInput = "further-input"

// respellInputs marks the words that directly follow an --input of "mrmini run" or "mrmini each".
// The flag parser would lump them with stray words, such as the second half of a
// command that lacks its quotes.
func respellInputs(args []string) []string {
	command := slices.IndexFunc(args, func(arg string) bool {
		return arg == "run" || arg == "each" || arg == "fs" || arg == "streaming"
	})
	if command < 0 || args[command] != "run" && args[command] != "each" {
		return args
	}
	respelled := slices.Clone(args)
	for i, follows := command+1, false; i < len(args) && args[i] != "--"; i++ {
		switch arg := args[i]; {
		case arg == "--input":
			follows = true
			i++
		case strings.HasPrefix(arg, "-") && arg != "-":
			follows = strings.HasPrefix(arg, "--input=")
		case follows:
			respelled[i] = "--" + furtherInput + "=" + arg
		}
	}
	return respelled
}

// takePaths returns the input paths, and the arguments that name the program. In
// "run --input A wordcount" the program has been taken for a path.
func (f *runFlags) takePaths(args []string) (paths, program []string) {
	if f.isScript() || len(args) > 0 || len(f.furtherInputs) == 0 {
		return slices.Concat(f.inputs, f.furtherInputs), args
	}
	at := slices.IndexFunc(f.furtherInputs, func(word string) bool { return slices.Contains(examples.Names(), word) })
	if at < 0 {
		at = len(f.furtherInputs) - 1
	}
	return slices.Concat(f.inputs, f.furtherInputs[:at], f.furtherInputs[at+1:]), f.furtherInputs[at : at+1]
}

// readList returns the paths of --inputs-from.
func (f *runFlags) readList(stdin io.Reader) ([]string, error) {
	var text []byte
	var err error
	switch {
	case f.inputList == "" && f.null:
		return nil, usageError("--null is for --inputs-from")
	case f.inputList == "":
		return nil, nil
	case f.inputList == "-":
		text, err = io.ReadAll(stdin)
	default:
		text, err = os.ReadFile(f.inputList)
	}
	if err != nil {
		return nil, fmt.Errorf("--inputs-from: %w", err)
	}
	list, ends := string(text), "\x00"
	if !f.null {
		list, ends = strings.TrimPrefix(list, "\ufeff"), "\r\n"
		if strings.Contains(list, "\x00") {
			return nil, usageError("the list of --inputs-from holds a NUL: " +
				"add --null if that ends each path, or save it as UTF-8")
		}
	}
	paths := strings.FieldsFunc(list, func(char rune) bool { return strings.ContainsRune(ends, char) })
	if len(paths) == 0 && len(f.inputs) == 0 {
		return nil, usageError("the list of --inputs-from has no paths")
	}
	return paths, nil
}
