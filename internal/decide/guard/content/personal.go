package content

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/text"
)

var (
	cardShape    = text.Pattern(`\b(?:(?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|6011|65\d\d)(?:[ -]?\d{4}){3}|3[47]\d\d[ -]?\d{6}[ -]?\d{5})\b`)
	socialShape  = text.Pattern(`(?:^|[^\w-])([0-8]\d\d)-(\d\d)-(\d{4})(?:$|[^\w-])`)
	accountShape = text.Pattern(`\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){3,7}(?: ?[A-Z0-9]{1,3})?\b`)
	emailShape   = text.Pattern(`[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-zA-Z]{2,}`)
)

// A few addresses are in any repository's log; many are a list of people.
const manyAddresses = 10

func personalData(result string) (kinds []string) {
	found := func(kind string, is bool) {
		if is && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	addresses := map[string]bool{}
	for line := range strings.Lines(result) {
		digits := 0
		for _, c := range []byte(line) {
			if '0' <= c && c <= '9' {
				digits++
			}
		}
		if digits >= 9 {
			found("a payment card's number", slices.ContainsFunc(cardShape().FindAllString(line, -1), passesLuhn))
			found("a bank account's IBAN", slices.ContainsFunc(accountShape().FindAllString(line, -1), passesMod97))
			found("a US social security number", slices.ContainsFunc(socialShape().FindAllStringSubmatch(line, -1), func(parts []string) bool {
				return parts[1] != "000" && parts[1] != "666" && parts[2] != "00" && parts[3] != "0000"
			}))
		}
		if strings.Contains(line, "@") && len(addresses) < manyAddresses {
			for _, address := range emailShape().FindAllString(line, -1) {
				addresses[address] = true
			}
		}
	}
	found("a list of email addresses", len(addresses) >= manyAddresses)
	return kinds
}

func passesLuhn(number string) bool {
	sum, doubled := 0, false
	for _, c := range slices.Backward([]byte(number)) {
		if digit := int(c - '0'); digit <= 9 {
			if doubled {
				digit = digit*2%10 + digit/5
			}
			sum, doubled = sum+digit, !doubled
		}
	}
	return sum%10 == 0
}

func passesMod97(account string) bool {
	account = strings.ReplaceAll(account, " ", "")
	rest := 0
	for _, c := range account[4:] + account[:4] {
		if c <= '9' {
			rest = (rest*10 + int(c-'0')) % 97
		} else {
			rest = (rest*100 + int(c-'A') + 10) % 97
		}
	}
	return rest == 1
}
