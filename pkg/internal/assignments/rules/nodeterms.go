package rules

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// maxNodeTerms bounds the required node terms of a rule and of a merged pod, which multiply with each rule.
const maxNodeTerms = 128

// nodeTerm is a NodeSelectorTerm as a set of requirements, all of which a node has to meet.
type nodeTerm struct {
	requirements []nodeRequirement
	keys         sets.Set[string]
}

type nodeRequirement struct {
	keyed[corev1.NodeSelectorRequirement]
	onField bool
}

func nodeTermsOf(selector *corev1.NodeSelector) []nodeTerm {
	if selector == nil {
		return nil
	}
	terms := make([]nodeTerm, len(selector.NodeSelectorTerms))
	for i, term := range selector.NodeSelectorTerms {
		terms[i].keys = sets.New[string]()
		for _, requirement := range byContent(term.MatchExpressions) {
			terms[i].require(nodeRequirement{keyed: requirement})
		}
		for _, requirement := range byContent(term.MatchFields) {
			requirement.key = "field " + requirement.key
			terms[i].require(nodeRequirement{keyed: requirement, onField: true})
		}
	}
	return terms
}

func (t *nodeTerm) require(requirements ...nodeRequirement) {
	for _, requirement := range requirements {
		if known := t.keys.Len(); t.keys.Insert(requirement.key).Len() > known {
			t.requirements = append(t.requirements, requirement)
		}
	}
}

func (t *nodeTerm) implies(other nodeTerm) bool {
	return !slices.ContainsFunc(other.requirements, func(r nodeRequirement) bool { return !t.keys.Has(r.key) })
}

func (t *nodeTerm) equal(other nodeTerm) bool {
	return len(t.requirements) == len(other.requirements) && t.implies(other)
}

// clone has room for more requirements.
func (t *nodeTerm) clone(room int) nodeTerm {
	size := len(t.requirements) + room
	clone := nodeTerm{requirements: make([]nodeRequirement, 0, size), keys: make(sets.Set[string], size)}
	clone.require(t.requirements...)
	return clone
}

func (t *nodeTerm) selectorTerm() (term corev1.NodeSelectorTerm) {
	term.MatchExpressions = slices.Grow(term.MatchExpressions, len(t.requirements))
	for _, requirement := range t.requirements {
		if requirement.onField {
			term.MatchFields = append(term.MatchFields, *requirement.item)
		} else {
			term.MatchExpressions = append(term.MatchExpressions, *requirement.item)
		}
	}
	return term
}

// mergeNodeTerms returns a selector for the nodes that terms and every rule allow. It uses terms up.
func mergeNodeTerms(terms []nodeTerm, rules []*rule) (selector *corev1.NodeSelector, err error) {
	if len(terms) == 1 {
		terms[0] = terms[0].clone(len(rules))
	}
	for _, r := range rules {
		switch {
		case r.affinity.nodes == nil:
		case terms == nil:
			for _, term := range r.affinity.nodes {
				terms = appendDistinct(terms, term.clone(len(rules)))
			}
		case len(terms) == 1 && len(r.affinity.nodes) == 1 && len(terms[0].requirements) > 0:
			// The usual case needs no product.
			terms[0].require(r.affinity.nodes[0].requirements...)
		default:
			if terms, err = crossProduct(terms, r.affinity.nodes); err != nil {
				return nil, fmt.Errorf("merging rule %s: %w", r.id, err)
			}
		}
	}
	if terms != nil {
		selector = &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, len(terms))}
		for i := range terms {
			selector.NodeSelectorTerms[i] = terms[i].selectorTerm()
		}
	}
	return selector, nil
}

// crossProduct is the AND of two lists of alternatives. A term that already implies one of the others is kept as it
// is, so a second merge adds nothing. So is an empty term: it matches no node, and with a requirement it would.
func crossProduct(terms, others []nodeTerm) ([]nodeTerm, error) {
	product := make([]nodeTerm, 0, len(terms))
	for _, term := range terms {
		if len(term.requirements) == 0 || slices.ContainsFunc(others, term.implies) {
			product = appendDistinct(product, term)
		} else {
			for i, other := range others {
				both := term
				if i < len(others)-1 {
					both = term.clone(len(other.requirements))
				}
				both.require(other.requirements...)
				product = appendDistinct(product, both)
			}
		}
		if len(product) > maxNodeTerms {
			return nil, fmt.Errorf("the required node affinity would have more than %d terms; use fewer nodeSelectorTerms in the pod or in its rules", maxNodeTerms)
		}
	}
	return product, nil
}

func appendDistinct(terms []nodeTerm, term nodeTerm) []nodeTerm {
	if slices.ContainsFunc(terms, term.equal) {
		return terms
	}
	return append(terms, term)
}
