package batch

import (
	"encoding/json"

	"github.com/invopop/jsonschema"
	"github.com/spf13/pflag"
)

// Schema returns the JSON Schema of a suite. Its $defs/task is that of a line in a file of tasks.
func Schema(vocabulary Vocabulary) ([]byte, error) {
	layer, task := closedObject(), closedObject()
	task.AnyOf = []*jsonschema.Schema{{Required: []string{"id"}}, {Required: []string{"harbor"}}, {Required: []string{"swebench"}}}
	task.Properties.Set("id", anyOf("string", "number"))
	vocabulary.keys().VisitAll(func(flag *pflag.Flag) {
		value := valueSchema(flag, vocabulary.Kinds)
		value.AnyOf = append(value.AnyOf, &jsonschema.Schema{Type: "null"})
		_, value.Description = pflag.UnquoteUsage(flag)
		layer.Properties.Set(flag.Name, value)
		task.Properties.Set(flag.Name, &jsonschema.Schema{Ref: "#/$defs/settings/properties/" + flag.Name})
	})
	instances, repos := anyOf("string"), anyOf("string", "object")
	instances.Description = "A file of SWE-bench instances, in JSON or JSON Lines."
	repos.Description = "For those instances, a folder of clones, or a map from OWNER/NAME to a clone."
	task.Properties.Set("swebench", instances)
	task.Properties.Set("repos", repos)
	aLayer := &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Ref: "#/$defs/settings"}, {Type: "null"}}}
	file := &jsonschema.Schema{Type: "string", Description: "A JSON Lines file of tasks."}
	list := &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Ref: "#/$defs/task"}, file}}}

	suite := closedObject()
	suite.Version, suite.Title, suite.Required = jsonschema.Version, suiteFormat, []string{"tasks"}
	suite.Definitions = jsonschema.Definitions{"settings": layer, "task": task}
	suite.Properties.Set("format", &jsonschema.Schema{Enum: []any{suiteFormat, firstSuiteFormat}})
	suite.Properties.Set("defaults", aLayer)
	suite.Properties.Set("variants", &jsonschema.Schema{Type: "object", AdditionalProperties: aLayer})
	suite.Properties.Set("tasks", &jsonschema.Schema{AnyOf: []*jsonschema.Schema{list, file}})
	return json.MarshalIndent(suite, "", "  ")
}

func valueSchema(flag *pflag.Flag, kinds []string) *jsonschema.Schema {
	switch kind := flag.Value.Type(); {
	case flag.Name == "kind":
		known := &jsonschema.Schema{}
		for _, kind := range kinds {
			known.Enum = append(known.Enum, kind)
		}
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{known}}
	case flag.Name == "metadata":
		return anyOf("object")
	case flag.Name == "hermetic":
		return anyOf("string", "boolean")
	case isList(flag):
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "array", Items: &jsonschema.Schema{Type: "string"}}}}
	case kind == "bool":
		return anyOf("boolean")
	case kind == "int":
		return anyOf("integer")
	case kind == "float64":
		return anyOf("number")
	}
	return anyOf("string")
}

func closedObject() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema}
}

func anyOf(types ...string) *jsonschema.Schema {
	schema := &jsonschema.Schema{}
	for _, name := range types {
		schema.AnyOf = append(schema.AnyOf, &jsonschema.Schema{Type: name})
	}
	return schema
}
