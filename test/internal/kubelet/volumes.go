package kubelet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// files maps relative paths to contents.
type files map[string][]byte

func (f files) write(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name, content := range f {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) volumeDir(name string) string { return filepath.Join(r.dir, "volumes", name) }

func (r *runner) writeVolumes(ctx context.Context) error {
	for _, volume := range r.pod.Spec.Volumes {
		if err := r.writeVolume(ctx, volume); err != nil {
			return fmt.Errorf("MountVolume.SetUp failed for volume %q : %w", volume.Name, err)
		}
	}
	return nil
}

func (r *runner) writeVolume(ctx context.Context, volume corev1.Volume) error {
	var sources []corev1.VolumeProjection
	switch {
	case volume.EmptyDir != nil:
	case volume.Projected != nil:
		sources = volume.Projected.Sources
	case volume.ConfigMap != nil:
		sources = []corev1.VolumeProjection{{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: volume.ConfigMap.LocalObjectReference, Items: volume.ConfigMap.Items, Optional: volume.ConfigMap.Optional,
		}}}
	case volume.Secret != nil:
		sources = []corev1.VolumeProjection{{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: volume.Secret.SecretName}, Items: volume.Secret.Items, Optional: volume.Secret.Optional,
		}}}
	default:
		return errors.New("the sandbox mounts only configMap, secret, emptyDir and projected volumes")
	}
	all := files{}
	for _, source := range sources {
		projected, err := r.project(ctx, source)
		if err != nil {
			return err
		}
		maps.Copy(all, projected)
	}
	return all.write(r.volumeDir(volume.Name))
}

func (r *runner) project(ctx context.Context, source corev1.VolumeProjection) (files, error) {
	client := r.kubelet.config.Client.CoreV1()
	switch {
	case source.ConfigMap != nil:
		configMap, err := client.ConfigMaps(r.pod.Namespace).Get(ctx, source.ConfigMap.Name, metav1.GetOptions{})
		if err != nil {
			return nil, unlessOptional(err, source.ConfigMap.Optional)
		}
		data := files{}
		maps.Copy(data, configMap.BinaryData)
		for key, text := range configMap.Data {
			data[key] = []byte(text)
		}
		return pick(data, source.ConfigMap.Items, source.ConfigMap.Optional)
	case source.Secret != nil:
		secret, err := client.Secrets(r.pod.Namespace).Get(ctx, source.Secret.Name, metav1.GetOptions{})
		if err != nil {
			return nil, unlessOptional(err, source.Secret.Optional)
		}
		return pick(secret.Data, source.Secret.Items, source.Secret.Optional)
	case source.ServiceAccountToken != nil:
		return r.projectToken(ctx, source.ServiceAccountToken)
	case source.DownwardAPI != nil:
		data := files{}
		for _, item := range source.DownwardAPI.Items {
			value, err := r.field(item.FieldRef)
			if err != nil {
				return nil, err
			}
			data[item.Path] = []byte(value)
		}
		return data, nil
	default:
		return nil, errors.New("the sandbox projects only configMap, secret, serviceAccountToken and downwardAPI")
	}
}

func (r *runner) projectToken(ctx context.Context, source *corev1.ServiceAccountTokenProjection) (files, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: source.ExpirationSeconds,
		BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: r.pod.Name, UID: r.pod.UID},
	}}
	if source.Audience != "" {
		request.Spec.Audiences = []string{source.Audience}
	}
	token, err := r.kubelet.config.Client.CoreV1().ServiceAccounts(r.pod.Namespace).
		CreateToken(ctx, r.pod.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	return files{source.Path: []byte(token.Status.Token)}, nil
}

func unlessOptional(err error, optional *bool) error {
	if apierrors.IsNotFound(err) && ptr.Deref(optional, false) {
		return nil
	}
	return err
}

func pick(data files, items []corev1.KeyToPath, optional *bool) (files, error) {
	if len(items) == 0 {
		return data, nil
	}
	picked := files{}
	for _, item := range items {
		if content, found := data[item.Key]; found {
			picked[item.Path] = content
		} else if !ptr.Deref(optional, false) {
			return nil, fmt.Errorf("references non-existent key: %s", item.Key)
		}
	}
	return picked, nil
}
