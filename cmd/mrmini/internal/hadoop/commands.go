package hadoop

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobspec"
	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const javaClass = `^([a-z_]\w*\.)+[A-Z][\w$]*[a-z][\w$]*$`

var shellOperators = []string{"|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1"}

func (t *translation) readCommands() (err error) {
	script := t.Job.Script
	if script.Mapper, err = t.command("mapper"); err != nil {
		return err
	}
	if script.Combiner, err = t.command("combiner"); err != nil {
		return err
	}
	switch reducer := t.given.last("reducer"); {
	case reducer == "NONE":
		t.Job.Settings[config.Reducers.Name] = "0"
	case strings.EqualFold(reducer, "aggregate"):
		script.Aggregate = true
	default:
		script.Reducer, err = t.command("reducer")
	}
	return err
}

// command returns the command that an option gives, or nil for the identity.
func (t *translation) command(option string) (*pb.Command, error) {
	text := t.given.last(option)
	class := config.HadoopClass(text)
	if !t.given.has(option) || class == "IdentityMapper" || class == "IdentityReducer" {
		return nil, nil
	}
	words := splitWords(text)
	if len(words) == 0 {
		return nil, fmt.Errorf("-%s is empty", option)
	}
	if name, ok := t.shippedName(words[0]); ok {
		words[0] = name
	} else if regexp.MustCompile(javaClass).MatchString(text) {
		return nil, fmt.Errorf("-%s %s: mrmini runs no Java classes; give a command", option, text)
	}
	for _, word := range words {
		if slices.Contains(shellOperators, word) && !strings.ContainsAny(text, `'"`) {
			t.Warnings = append(t.Warnings, fmt.Sprintf(
				"-%s gets %s as an argument: as in Hadoop there is no shell; use bash -c '...' or `mrmini run`",
				option, word))
			break
		}
	}
	command := pb.NewCommand(words)
	for _, path := range t.Job.ShipScripts(command) {
		t.Warnings = append(t.Warnings,
			fmt.Sprintf("-%s names %s, so it is shipped; Hadoop would need -files for that", option, path))
	}
	return command, nil
}

// shippedName returns the name in a task's directory of a program that is shipped.
func (t *translation) shippedName(program string) (string, bool) {
	if slices.ContainsFunc(t.Job.Files, func(file jobspec.File) bool { return file.Name == program }) {
		return program, true
	}
	path, _ := filepath.Abs(program) // On an error it matches nothing.
	for _, file := range t.Job.Files {
		if file.Path == path && !file.Archive {
			return file.Name, true
		}
	}
	return "", false
}

// splitWords splits a command as Hadoop does: at spaces, except within single
// or double quotes. A quote always ends a word, and there are no escapes.
func splitWords(text string) []string {
	var words []string
	for text != "" {
		var word string
		switch end := strings.IndexAny(text, ` '"`); {
		case end < 0:
			word, text = text, ""
		case end > 0:
			word, text = text[:end], text[end:]
		case text[0] == ' ':
			text = text[1:]
		default:
			word, text, _ = strings.Cut(text[1:], text[:1])
		}
		if word != "" {
			words = append(words, word)
		}
	}
	return words
}
