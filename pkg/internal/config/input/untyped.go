package input

import (
	"fmt"
	"maps"
	"strings"
)

// These read a missing value, or one of another type, as empty.

func mapAt(document map[string]any, keys ...string) map[string]any {
	for _, key := range keys {
		document, _ = document[key].(map[string]any)
	}
	return document
}

func textAt(document map[string]any, keys ...string) string {
	text, _ := mapAt(document, keys[:len(keys)-1]...)[keys[len(keys)-1]].(string)
	return text
}

func mapsAt(document map[string]any, key string) (found []map[string]any) {
	items, _ := document[key].([]any)
	for _, item := range items {
		if item, ok := item.(map[string]any); ok {
			found = append(found, item)
		}
	}
	return found
}

// scalar returns a string, a number or a boolean as text.
func scalar(value any) string {
	switch value.(type) {
	case nil, map[string]any, []any:
		return ""
	default:
		return fmt.Sprint(value)
	}
}

// wordsOf flattens lists.
func wordsOf(value any) (words []string) {
	items, isList := value.([]any)
	if word := scalar(value); !isList && word != "" {
		return []string{word}
	}
	for _, item := range items {
		words = append(words, wordsOf(item)...)
	}
	return words
}

func present(values map[string]any) map[string]any {
	maps.DeleteFunc(values, func(_ string, value any) bool { return value == nil })
	return values
}

// flagsOf reads flags as installers write them: a map, a list of name and value, or a list of NAME=VALUE.
func flagsOf(value any) map[string]string {
	flags := map[string]string{}
	var read func(any)
	read = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				if entry, ok := item.(map[string]any); ok {
					item = textAt(entry, "name") + "=" + scalar(entry["value"])
				}
				read(item)
			}
		case map[string]any:
			for name, value := range value {
				addFlag(flags, name+"="+strings.Join(wordsOf(value), ","))
			}
		case string:
			addFlag(flags, value)
		}
	}
	read(value)
	return flags
}

// gateFlags returns the flag that a map of feature gates stands for, if any.
func gateFlags(gates map[string]any) map[string]string {
	flags := map[string]string{}
	for gate, value := range gates {
		addFlag(flags, fmt.Sprintf("feature-gates=%s=%v", gate, value))
	}
	return flags
}

// commandFlags reads a command line, on which a value may also follow its flag.
func commandFlags(words []string) map[string]string {
	flags := map[string]string{}
	for i, word := range words {
		if !strings.Contains(word, "=") && i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
			word += "=" + words[i+1]
		}
		if strings.HasPrefix(word, "-") {
			addFlag(flags, word)
		}
	}
	return flags
}

func addFlag(flags map[string]string, flag string) {
	name, value, hasValue := strings.Cut(strings.TrimLeft(flag, "-"), "=")
	switch {
	case !hasValue:
		flags[name] = "true"
	case name == "feature-gates":
		flags[name] += value + ","
	default:
		flags[name] = value
	}
}
