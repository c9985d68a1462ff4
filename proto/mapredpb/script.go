package mapredpb

import "slices"

// Commands returns those of the mapper, the combiner and the reducer that a script has.
func (x *Script) Commands() []*Command {
	commands := []*Command{x.GetMapper(), x.GetCombiner(), x.GetReducer()}
	return slices.DeleteFunc(commands, func(command *Command) bool { return command == nil })
}

// NewCommand returns the command that has some words.
func NewCommand(words []string) *Command {
	command := &Command{}
	for _, word := range words {
		command.Argv = append(command.Argv, []byte(word))
	}
	return command
}

// Words returns Argv as strings.
func (x *Command) Words() (words []string) {
	for _, word := range x.GetArgv() {
		words = append(words, string(word))
	}
	return words
}
