package explain

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

// ScoreLogFlag makes kube-scheduler log its scores, which it tells in no other way. That needs the text format.
const ScoreLogFlag = "--vmodule=schedule_one=10"

var scoreLine = regexp.MustCompile(
	`\] "(?:Plugin scored node|Calculated node's final score) for pod".* pod="([^"]+)"(?: plugin="([^"]+)")? node="([^"]+)" score=(-?\d+)`)

// ScoreLog collects the scores in a scheduler's log. Its zero value is ready for use.
type ScoreLog struct {
	mu      sync.Mutex
	partial []byte
	// scores are by pod, and then by node.
	scores map[string]map[string]*report.NodeScore
}

// Write takes the log in pieces of any size.
func (l *ScoreLog) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.partial = append(l.partial, data...)
	for {
		line, rest, whole := bytes.Cut(l.partial, []byte("\n"))
		if !whole {
			return len(data), nil
		}
		if match := scoreLine.FindStringSubmatch(string(line)); match != nil {
			if score, err := strconv.ParseInt(match[4], 10, 64); err == nil {
				l.note(match[1], match[2], match[3], score)
			}
		}
		l.partial = rest
	}
}

// note takes a node's total without a plugin. That line comes last, and includes what extenders gave.
func (l *ScoreLog) note(pod, plugin, node string, value int64) {
	if l.scores == nil {
		l.scores = map[string]map[string]*report.NodeScore{}
	}
	if l.scores[pod] == nil {
		l.scores[pod] = map[string]*report.NodeScore{}
	}
	score := cmp.Or(l.scores[pod][node], &report.NodeScore{Node: node, Plugins: map[string]int64{}})
	if l.scores[pod][node] = score; plugin != "" {
		score.Plugins[plugin] = value
		return
	}
	score.Total, score.Extenders = value, value
	for _, part := range score.Plugins {
		score.Extenders -= part
	}
}

func (l *ScoreLog) hasScoredAny(attempts []report.Attempt, node string) bool {
	return l.firstWith(attempts, node) >= 0
}

func (l *ScoreLog) firstWith(attempts []report.Attempt, node string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.IndexFunc(attempts, func(a report.Attempt) bool { return a.Node != "" && l.scores[a.Copy][node] != nil })
}

// Rank puts scores in place of an explanation's attempts, once the whole log has been written.
func (l *ScoreLog) Rank(e *report.Explanation) {
	const bestNodes = 3
	if len(e.Attempts) == 0 {
		return
	}
	shown := e.Attempts[max(0, l.firstWith(e.Attempts, e.Node))]
	ranking := l.ranking(shown.Copy)
	e.Attempts, e.Choice, e.ScoredNodes, e.OnlyChoice = nil, shown.Node, len(ranking), e.OnlyChoice && len(ranking) == 0
	for i, score := range ranking {
		if i < bestNodes || score.Node == e.Node || score.Node == shown.Node {
			e.Scores = append(e.Scores, score)
		}
	}
}

// ranking has the best node first.
func (l *ScoreLog) ranking(pod string) (ranking []report.NodeScore) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, score := range l.scores[pod] {
		ranking = append(ranking, *score)
	}
	slices.SortFunc(ranking, func(a, b report.NodeScore) int {
		return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(a.Node, b.Node))
	})
	for i := range ranking {
		if ranking[i].Rank = i + 1; i > 0 && ranking[i].Total == ranking[i-1].Total {
			ranking[i].Rank = ranking[i-1].Rank
		}
	}
	return ranking
}
