package guard

// A Command is one program that a script would start, with its wrappers taken
// off and its words expanded as far as they can be without running anything.
type Command struct {
	Name   string // the program, without its folder
	Args   []Word // without the program
	Source string // as it was written, for a finding's part
	Dir    string // empty when it is not known

	Stdin Input
	// Piped says that its output goes to another command or to a substitution.
	Piped bool

	// Redirects are the files that the shell would open. They come in a Command
	// of their own, which has no Name, before the command that they belong to.
	Redirects []Redirect
	// Remote says that it runs in a container or on another host, so that its
	// paths are not this machine's.
	Remote bool
	// RunsDownload says that the code it would run comes from the network.
	RunsDownload bool

	Context
}

// A Word is one argument.
type Word struct {
	// Text has quotes removed and variables replaced. A part that could not be
	// resolved stays as it was written.
	Text string
	// Unknown says that a part could not be resolved, and Known is how many bytes
	// of Text come before the first such part.
	Unknown bool
	Known   int
	// Glob says that the shell would expand Text as a pattern.
	Glob bool
	// Tail is how many bytes of an Unknown word come after its last such part.
	Tail int
	// Found says that the pattern stands for what find would select: its
	// wildcards match a leading dot, and ** crosses folders. Narrowed says that
	// only some of the matches are meant.
	Found, Narrowed bool
	// Downloaded says that a part comes from the network.
	Downloaded bool
	// Assumed says that a part is the default of a variable that may be set.
	Assumed bool
}

// A Redirect is a file that the shell opens for a command.
type Redirect struct {
	Path  Word
	Write bool
}

// An Input is what a command would read on stdin. The zero value is whatever
// the call itself inherits.
type Input struct {
	Given   bool   // by a heredoc, a redirection or a pipe
	Text    string // when it is known: a heredoc, a file, or the output of echo, printf or cat
	Unknown bool   // it is given, and Text is not all of it
}

// A Context is the script around a command.
type Context interface {
	// Getenv finds a variable as the command would inherit it.
	Getenv(name string) (value Word, ok bool)
	// ReadFile returns a regular file as the command would find it, after what
	// the script has written so far. An error means that this can't be known.
	ReadFile(path Word) (string, error)
	// Shell judges a script that the command would hand to a shell.
	Shell(script Word)
}
