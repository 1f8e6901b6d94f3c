package shell

import (
	"strconv"
	"strings"
)

// decodeEscapes reads the backslash escapes of $'…', printf and echo -e.
func decodeEscapes(text string) string {
	const letters, meanings = `abeEfnrtv\'"?`, "\a\b\x1b\x1b\f\n\r\t\v\\'\"?"
	var decoded strings.Builder
	for {
		plain, rest, _ := strings.Cut(text, `\`)
		if rest == "" {
			return decoded.String() + text
		}
		decoded.WriteString(plain)
		if i := strings.IndexByte(letters, rest[0]); i >= 0 {
			decoded.WriteByte(meanings[i])
			text = rest[1:]
			continue
		}
		digits, base, width := rest[1:], 16, 2
		switch rest[0] {
		case 'x':
		case 'u':
			width = 4
		case 'U':
			width = 8
		default:
			digits, base, width = rest, 8, 3
		}
		code, n := leadingNumber(digits, base, width)
		switch text = digits[n:]; {
		case n == 0:
			decoded.WriteByte('\\')
			text = rest
		case width > 3:
			decoded.WriteRune(rune(code))
		default:
			decoded.WriteByte(byte(code))
		}
	}
}

func leadingNumber(text string, base, width int) (value uint64, length int) {
	for length = min(width, len(text)); length > 0; length-- {
		if value, err := strconv.ParseUint(text[:length], base, 32); err == nil {
			return value, length
		}
	}
	return 0, 0
}

func echo(args []word) word {
	end, escapes := "\n", false
	for len(args) > 0 && len(args[0].Text) > 1 && args[0].Text[0] == '-' && strings.Trim(args[0].Text[1:], "neE") == "" {
		if strings.Contains(args[0].Text, "n") {
			end = ""
		}
		escapes = escapes || strings.Contains(args[0].Text, "e")
		args = args[1:]
	}
	line := join(args, " ")
	if escapes {
		line = retext(line, decodeEscapes(line.Text))
	}
	return concat(line, literal(end))
}

// printf knows the conversions that copy their argument.
func (w *walker) printf(args []word) word {
	if len(args) == 0 || args[0].Unknown {
		all := concat(args...)
		return retext(all, all.Text)
	}
	var out builder
	format, args := args[0].Text, args[1:]
	for w.spend(1, len(format)) {
		before := len(args)
		for rest := format; rest != ""; {
			plain, spec, _ := strings.Cut(rest, "%")
			out.add(literal(decodeEscapes(plain)))
			if spec == "" {
				break
			}
			if rest = spec[1:]; spec[0] == '%' {
				out.add(literal("%"))
				continue
			}
			var arg word
			if len(args) > 0 {
				arg, args = args[0], args[1:]
			}
			switch spec[0] {
			case 's', 'd':
			case 'b':
				arg = retext(arg, decodeEscapes(arg.Text))
			case 'q':
				arg = quoted([]word{arg})
			default:
				arg = unknown(arg.Text)
			}
			out.add(arg)
		}
		if len(args) == 0 || len(args) == before {
			break
		}
	}
	return out.word()
}
