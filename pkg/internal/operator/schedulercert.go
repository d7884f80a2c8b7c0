package operator

import (
	"context"
	"fmt"
	"time"

	"github.com/openshift/library-go/pkg/controller/factory"
	"github.com/openshift/library-go/pkg/operator/events"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator/serving"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
)

// schedulerCertificate returns the task that issues the certificate of the schedulers' metrics, where no service CA does.
// It must be called before the caches start.
func schedulerCertificate(kube kubernetes.Interface, caches *cluster.Caches, log events.Recorder) task {
	const name = "SchedulerCertificate"
	cached, secrets := caches.Schedulers.Core().V1().Secrets(), kube.CoreV1().Secrets(names.Namespace)
	sync := func(ctx context.Context, queue factory.SyncContext) error {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: names.SchedulersCertName}, Type: corev1.SecretTypeTLS}
		if stored, err := cached.Lister().Secrets(names.Namespace).Get(secret.Name); err == nil {
			secret = stored.DeepCopy()
		}
		renewed, again, err := serving.Renew(secret.Data, names.SchedulersHost, time.Now())
		switch secret.Data = renewed; {
		case renewed == nil:
		case secret.UID == "":
			_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
		default:
			_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
		}
		if err != nil {
			return fmt.Errorf("issuing the schedulers' certificate: %w", err)
		}
		queue.Queue().AddAfter(factory.DefaultQueueKey, again)
		return nil
	}
	queue := factory.NewSyncContext(name, log)
	queue.Queue().Add(factory.DefaultQueueKey) // A Secret that is absent sends no event.
	return oneWorker(factory.New().WithSyncContext(queue).WithInformers(cached.Informer()).WithSync(sync).ToController(name, log))
}
