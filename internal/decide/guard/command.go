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

	// Parent is the command that starts it, such as a wrapper, a shell or make.
	Parent *Command
	// InRecipe says that its text is in a make recipe, a package script or inline code.
	InRecipe bool

	Context
}

// Spend counts a guard's work against the limit of the script around the command, and reports whether it may go on.
func (c Command) Spend(steps int) bool {
	return c.Context == nil || c.Context.Spend(steps)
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
	// Except are the matches of a Found pattern that are surely left out.
	Except Exclusions
	// Listing is set when an Unknown word is nothing but files that a command lists.
	Listing *Listing
	// OrPrograms are the other programs, parted by spaces, that a path may name.
	OrPrograms string
	// Downloaded says that a part comes from the network.
	Downloaded bool
	// Assumed says that a part is the default of a variable that may be set.
	Assumed bool
}

// A Listing is what ls, git ls-files or grep -l would print.
type Listing struct {
	Roots     []string // absolute
	Whole     bool     // nothing below the roots is singled out
	Untracked bool     // they are files that git has no copy of
	// MayHold reports whether a file below a root could be listed.
	MayHold func(path string) bool
}

// A Redirect is a file that the shell opens for a command.
type Redirect struct {
	Path   Word
	Write  bool
	Append bool // what the file holds is kept
}

// An Input is what a command would read on stdin. The zero value is whatever
// the call itself inherits.
type Input struct {
	Given   bool   // by a heredoc, a redirection or a pipe
	Text    string // when it is known: a heredoc, a file, or the output of echo, printf or cat
	Unknown bool   // it is given, and Text is not all of it
	OnDisk  bool   // the call's own stdin is a regular file
	// Producer is the command before it in a pipeline, when that is a simple one.
	Producer *Command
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
	// IsFolder knows the folders that the script has made too.
	IsFolder(path string) bool
	// Minded reports whether the script has looked for a file, or made a copy of it.
	Minded(path string) bool
	// Printed reports whether the command's output is the call's own.
	Printed() bool
	// Spend lets a guard count its own work against the call's limit.
	Spend(steps int) bool
}
