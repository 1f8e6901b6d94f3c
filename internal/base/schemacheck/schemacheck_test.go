package schemacheck

import "testing"

func TestSchemasThatNoValueCanBeCheckedAgainst(t *testing.T) {
	for schema, usable := range map[string]bool{
		`{"properties":{"next":{"$ref":"#"},"$ref":{"type":"string"}}}`:                         true,
		`{"$schema":"http://json-schema.org/draft-04/schema#","required":["a"]}`:                true,
		`{"allOf":[{"$ref":"#/$defs/a"},{"$ref":"#/$defs/a"}],"$defs":{"a":{"type":"object"}}}`: true,
		`{"$ref":"#"}`: false,
		`{"$defs":{"a":{"anyOf":[{"$ref":"#/$defs/b"}]},"b":{"not":{"$ref":"#/$defs/a"}}}}`: false,
		`{"$anchor":"a","$ref":"#a"}`: false,
		`{"$ref":"other.json"}`:       false,
		`{"pattern":"(?=a)"}`:         false,
	} {
		if _, err := Compile([]byte(schema)); usable != (err == nil) {
			t.Errorf("%s: %v", schema, err)
		}
	}
}
