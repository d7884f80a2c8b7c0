package rollout_test

import (
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/message"
)

func init() { rollout.Sentences, rollout.UnservedWarning = message.Of, message.UnservedWarning }
