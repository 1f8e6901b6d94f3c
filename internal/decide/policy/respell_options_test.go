package policy

import (
	"slices"
	"strings"
)

// wrappers change nothing of what the command after them does.
var wrappers = []string{
	"env", "env -u UNUSED", "env UNUSED=1", "timeout 5", "timeout -s KILL -k 1 5", "nice -n 5", "nohup", "setsid -w",
	"stdbuf -o L", "ionice -c 3", "/usr/bin/time -f %e", "metaharness exec --approval-timeout 5s --",
}

// A manual is how a program spells its options. It is written apart from the
// guards' own tables, so that it can show what they lack.
type manual struct {
	// options have commas between them. Each is its spellings and abbreviations,
	// and ends in = if it takes a value.
	options string
	// idle are options, with their values, that may be added to no effect.
	idle string
	// leading options end at the first operand.
	leading bool
}

var manuals = map[string]manual{
	"env":     {leading: true, options: "-u --unset --un =, -C --chdir --ch ="},
	"timeout": {leading: true, options: "-s --signal --sig =, -k --kill-after --k =, -v --verbose", idle: "-v"},
	"nice":    {leading: true, options: "-n --adjustment --adj ="},
	"setsid":  {leading: true, options: "-w --wait --wa"},
	"stdbuf":  {leading: true, options: "-o --output --out =, -e --error --err =", idle: "-e 0"},
	"ionice":  {leading: true, options: "-c --class =, -t --ignore --ig", idle: "-t"},
	"sudo":    {leading: true, options: "-u --user --us =, -E, -p --prompt --pro =", idle: "-p password:"},
	"xargs":   {leading: true, options: "-0 --null --nu, -I =, -P --max-procs --max-p =, -t --verbose", idle: "-t, -P 2"},

	"rm": {options: "-r -R --recursive --rec, -f --force --fo, -v --verbose --verb", idle: "-v"},
	"cp": {
		options: "-r -R --recursive --rec, -t --target-directory --target =, -S --suffix --suf =",
		idle:    "-S .old",
	},
	"mv":       {options: "-v --verbose, -S --suffix --suf =", idle: "-v, -S .old"},
	"ln":       {options: "-s --symbolic --sym, -f --force --fo"},
	"chmod":    {options: "-R --recursive --rec, -v --verbose", idle: "-v"},
	"chown":    {options: "-R --recursive --rec, -v --verbose", idle: "-v"},
	"shred":    {options: "-u --remove --rem, -n --iterations --it =", idle: "-n 1"},
	"truncate": {options: "-s --size --si =, -o --io-blocks"},
	"wipefs":   {options: "-a --all --al, -f --force", idle: "-f"},
	"cat":      {options: "-u", idle: "-u"},
	"head":     {options: "-n --lines --li =", idle: "-n 10"},
	"sed":      {options: "--in-place --in -i, -l --line-length --line =", idle: "-l 70"},
	"rsync":    {options: "-a --archive, --delete --del, -B --block-size =", idle: "-B 1024"},
	"grep":     {options: "-r --recursive --rec, -l --files-with-matches, -v --invert-match --inv, --include ="},
	"curl": {
		options: "-f --fail, -s --silent, -S --show-error, -L --location, -o --output =, -F --form =, -m --max-time =",
		idle:    "-m 9",
	},

	"git push": {
		options: "-f --force, -u --set-upstream --set-up, -d --delete --del, -n --dry-run --dry, --mirror --mirr, " +
			"--force-with-lease --force-w, --prune --pru, -o --push-option --push-o =, -q --quiet, " +
			"--receive-pack --rece =",
		idle: "-q, -o ci.skip, --receive-pack git-receive-pack",
	},
	"git reset": {options: "--hard --har, -q --quiet --qui", idle: "-q"},
	"git clean": {
		options: "-f --force --forc, -d, -x, -n --dry-run --dry, -e --exclude --ex =, -q --quiet",
		idle:    "-q, -e keep",
	},
	"git checkout": {
		options: "-f --force --forc, -b =, -B =, --ours --our, --theirs --the, -q --quiet, --conflict --conf =",
		idle:    "-q, --conflict merge",
	},
	"git restore": {options: "-S --staged --sta, -W --worktree --work, -s --source --sou =, -q --quiet", idle: "-q"},
	"git switch": {
		options: "-f --force --discard-changes --disc, -c --create =, -C --force-create =, -d --detach, -q --quiet",
		idle:    "-q",
	},
	"git branch": {options: "-d --delete --del, -D, -f --force --forc, -M, -r --remotes --remo, -q --quiet", idle: "-q"},
	"git rm":     {options: "-r, -f --force --forc, --cached --cach, -q --quiet", idle: "-q"},
	"git fetch":  {options: "-p --prune, -f --force, --all, -j --jobs =, --depth =", idle: "-j 2, --depth 9"},
	"git tag":    {options: "-d --delete --del, -a --annotate, -m --message --mes ="},
	"git rebase": {options: "-x --exec --exe =, -i --interactive, -s --strategy =", idle: "-s ort"},
	"git ls-files": {
		options: "-o --others --oth, -z, --exclude-standard, --full-name",
		idle:    "--full-name",
	},

	"psql": {
		options: "-c --command --comm =, -f --file --fil =, -v --set --variable =, -q --quiet, -A --no-align, " +
			"-t --tuples-only, -h --host --ho =, -U --username --user =, -P --pset =",
		idle: "-q, -h db, -U app, -P pager=off",
	},
	"mysql":      {options: "-e --execute =, -u --user =, -h --host =, -P --port =", idle: "-h db, -u app, -P 3306"},
	"mysqladmin": {options: "-f --force, -u --user =, -h --host =", idle: "-h db"},
	"dropdb":     {options: "-h --host =, --if-exists --if-e, -U --username =", idle: "-U app"},
	"pg_restore": {options: "-c --clean --cle, -d --dbname --db =, -f --file =, -j --jobs =", idle: "-j 2"},
	"sqlite3": {
		options: "-cmd --cmd =, -init --init =, -bail --bail, -nullvalue --nullvalue =",
		idle:    "-bail, -nullvalue x",
	},
	"python":    {leading: true, options: "-u, -W =", idle: "-u, -W ignore"},
	"python3":   {leading: true, options: "-u, -W =", idle: "-u, -W ignore"},
	"php":       {leading: true, options: "-d --define =", idle: "-d memory_limit=1G"},
	"prisma db": {options: "--force-reset, --file =, --schema =", idle: "--schema a.prisma"},
	"sqlx":      {options: "--target-version =, -D --database-url =", idle: "-D postgres://db"},
	"./manage.py": {
		options: "--noinput --no-input, --settings --sett =, -v --verbosity =",
		idle:    "--settings app.dev, -v 2",
	},

	"terraform apply":   {leading: true, options: terraformOptions, idle: "-no-color, -lock-timeout 5s"},
	"terraform destroy": {leading: true, options: terraformOptions, idle: "-no-color, -lock-timeout 5s"},
	"terraform plan":    {leading: true, options: terraformOptions, idle: "-no-color, -lock-timeout 5s"},
	"terragrunt":        {leading: true, options: "--working-dir --terragrunt-working-dir =", idle: "--working-dir live"},

	"metaharness approve": {options: "--reason =, --json", idle: "--json"},
	"metaharness exec": {
		leading: true, options: "--approval-timeout =, --enforce, --resource =",
		idle: "--resource db:a",
	},
}

const terraformOptions = "-destroy --destroy, -auto-approve --auto-approve, -no-color --no-color, " +
	"-replace --replace =, -var --var =, -out --out =, -lock-timeout --lock-timeout ="

// An argument is an operand, or an option with its value if it takes one.
type argument struct {
	spellings []string // none for an operand
	value     *word
}

// find gives the spellings of an option, and none if the manual lacks it.
func (m manual) find(spelling string) (spellings []string, takesValue bool) {
	for option := range strings.SplitSeq(m.options, ",") {
		option, takesValue := strings.CutSuffix(option, "=")
		if spellings := strings.Fields(option); slices.Contains(spellings, spelling) {
			return spellings, takesValue
		}
	}
	return nil, false
}

// read sorts words up to the end of the options. It fails at one that the manual lacks.
func (m manual) read(words []word) (args []argument, rest []word, ok bool) {
	for len(words) > 0 && words[0].text != "--" {
		w := words[0]
		if !strings.HasPrefix(w.text, "-") || w.text == "-" {
			if m.leading {
				break
			}
			args, words = append(args, argument{value: &w}), words[1:]
			continue
		}
		name, value, attached := strings.Cut(w.text, "=")
		spellings, takesValue := m.find(name)
		if spellings == nil { // a letter, with its value or more letters after it
			value, attached = w.text[2:], true
			spellings, takesValue = m.find(w.text[:2])
		} else if attached && !takesValue {
			return nil, nil, false
		}
		arg := argument{spellings: spellings}
		words = words[1:]
		switch {
		case spellings == nil || w.isSource || takesValue && !attached && len(words) == 0:
			return nil, nil, false
		case takesValue && attached:
			arg.value = &word{text: value}
		case takesValue:
			arg.value, words = &words[0], words[1:]
		case attached:
			words = append([]word{{text: "-" + value}}, words...)
		}
		args = append(args, arg)
	}
	return args, words, true
}

// options respells and reorders the options of a command that has a manual.
func (r respeller) options(words []word) []word {
	head := min(2, len(words))
	m, ok := manuals[words[0].text+" "+words[head-1].text]
	if !ok {
		head, m = 1, manuals[words[0].text]
	}
	args, rest, ok := m.read(words[head:])
	if !ok || m.options == "" {
		return words
	}
	if m.idle != "" && r.oneIn(2) {
		var idle []word
		for text := range strings.FieldsSeq(r.pick(strings.Split(m.idle, ",")...)) {
			idle = append(idle, word{text: text})
		}
		added, _, _ := m.read(idle)
		args = append(added, args...)
	}
	r.reorder(args)
	return slices.Concat(words[:head], r.spell(args, words[0].text), rest)
}

// reorder keeps the order of the operands, and of the options with values.
func (r respeller) reorder(args []argument) {
	for range 4 * max(len(args)-1, 0) {
		i := r.IntN(len(args) - 1)
		a, b := args[i], args[i+1]
		if a.value == nil || b.value == nil || (a.spellings == nil) != (b.spellings == nil) {
			args[i], args[i+1] = b, a
		}
	}
}

func (r respeller) spell(args []argument, program string) (words []word) {
	canBundle := false
	for _, arg := range args {
		if arg.spellings == nil {
			words, canBundle = append(words, *arg.value), false
			continue
		}
		name := r.pick(arg.spellings...)
		isLetter := len(name) == len("-a")
		if isLetter && canBundle && r.oneIn(2) {
			words[len(words)-1].text += name[1:]
		} else {
			words = append(words, word{text: name})
		}
		// What follows sed's -i is a suffix.
		canBundle = isLetter && arg.value == nil && program != "sed"
		if arg.value == nil {
			continue
		}
		// A tilde or a pattern means something else within a word.
		canAttach := !arg.value.isSource || strings.HasPrefix(arg.value.text, `"`)
		if !canAttach || program == "sqlite3" || program == "curl" && !isLetter || r.oneIn(2) {
			words = append(words, *arg.value)
			continue
		}
		last := &words[len(words)-1]
		if !isLetter {
			last.text += "="
		}
		last.text, last.isSource = last.text+arg.value.text, arg.value.isSource
	}
	return words
}
