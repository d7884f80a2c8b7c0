package schedconfig

import (
	"encoding/json"
	"slices"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// shrinkBudget is how many bytes of overrides Shrink tries at most, so that a huge one takes seconds and not hours.
const shrinkBudget = 8 << 20

// Shrink returns an override from which nothing can be left out, and which Build turns into the given effective file.
// found is false if the preset of opts cannot give that file.
func Shrink(effectiveYAML string, opts Options) (override []byte, found bool) {
	s := shrinker{want: effectiveYAML, opts: opts, budget: shrinkBudget}
	if utilyaml.Unmarshal([]byte(effectiveYAML), &s.root) != nil || !s.same() {
		return nil, false
	}
	// Leaving one thing out can make another needless, as a lone profile needs no name.
	for s.changed = true; s.changed; {
		s.changed = false
		s.shrinkObject(s.root)
	}
	if len(s.root) == 0 {
		return nil, true
	}
	override, err := json.Marshal(s.root)
	return override, err == nil
}

type shrinker struct {
	root    object
	want    string
	opts    Options
	budget  int
	changed bool
}

func (s *shrinker) same() bool {
	override, err := json.Marshal(s.root)
	if s.budget -= len(override); err != nil || s.budget < 0 {
		return false
	}
	effective, _ := Build(override, s.opts)
	return effective.YAML == s.want
}

func (s *shrinker) shrinkObject(o object) {
	for _, key := range sortedKeys(o) {
		if s.budget < 0 {
			return
		}
		value := o[key]
		if delete(o, key); s.same() {
			s.changed = true
			continue
		}
		switch o[key] = value; value := value.(type) {
		case object:
			s.shrinkObject(value)
		case []any:
			s.shrinkList(o, key)
		}
	}
}

func (s *shrinker) shrinkList(o object, key string) {
	for i := len(listAt(o, key)) - 1; i >= 0 && s.budget >= 0; i-- {
		list := listAt(o, key)
		if o[key] = slices.Delete(slices.Clone(list), i, i+1); s.same() {
			s.changed = true
			continue
		}
		o[key] = list
		if item, ok := list[i].(object); ok {
			s.shrinkObject(item)
		}
	}
}
