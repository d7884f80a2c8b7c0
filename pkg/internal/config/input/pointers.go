package input

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// The homes in this file have a scheduler's flags, and only point to its file.

const kubeadmKind = "ClusterConfiguration"

// rancherKeys are those of k3s and RKE2. With a plus, a drop-in file adds to the others.
var rancherKeys = []string{"kube-scheduler-arg", "kube-scheduler-arg+", "kube-scheduler-image"}

// mounts maps a path as the scheduler sees it to the one outside.
type mounts func(file string) string

// mountsOf reads a list of mounts, each with the given keys.
func mountsOf(list []map[string]any, inside, outside string) mounts {
	return func(file string) string {
		for _, mount := range list {
			dir := strings.TrimSuffix(textAt(mount, inside), "/")
			if rest, found := strings.CutPrefix(file+"/", dir+"/"); found && dir != "" && textAt(mount, outside) != "" {
				return path.Join(textAt(mount, outside), rest)
			}
		}
		return file
	}
}

// addFlags notes a scheduler's flags, which are at the path where of a product's file.
func (f *finder) addFlags(product, where string, flags map[string]string, image string, outside ...mounts) {
	if len(flags) == 0 && image == "" {
		f.kinds = append(f.kinds, product+" settings that leave the scheduler alone")
		return
	}
	c := companion{apply: func(c *Config) {
		c.setImage(image)
		c.setFlags(where, flags)
	}}
	if file := flags["config"]; file != "" {
		c.path = file
		for _, mount := range outside {
			c.path = mount(c.path)
		}
		if c.path != file {
			file += ", which is mounted from " + c.path
		}
		c.missing = fmt.Sprintf("%s: %s only points to the scheduler's configuration, in %s; give that file too", where, product, file)
	}
	f.addCompanion(c)
}

func (f *finder) visitKubeadm(document map[string]any) error {
	f.addKubeadm("kubeadm", map[string]string{}, document)
	return nil
}

// addKubeadm lays a document's flags over those that the product sets itself.
func (f *finder) addKubeadm(product string, flags map[string]string, document map[string]any, further ...mounts) {
	scheduler := mapAt(document, "scheduler")
	volumes := mountsOf(mapsAt(scheduler, "extraVolumes"), "mountPath", "hostPath")
	maps.Copy(flags, flagsOf(scheduler["extraArgs"]))
	f.addFlags(product, "scheduler.extraArgs", flags, "", append([]mounts{volumes}, further...)...)
}

// visitKind takes the first patch with settings for the scheduler, since control-plane nodes repeat one another.
func (f *finder) visitKind(document map[string]any) error {
	nodes, flags := mapsAt(document, "nodes"), gateFlags(mapAt(document, "featureGates"))
	var extra []map[string]any
	for _, node := range nodes {
		extra = append(extra, mapsAt(node, "extraMounts")...)
	}
	for _, holder := range append(nodes, document) {
		patches, _ := holder["kubeadmConfigPatches"].([]any)
		for _, patch := range patches {
			documents, err := f.decodeDocuments([]byte(scalar(patch)))
			if err != nil {
				return fmt.Errorf("kubeadmConfigPatches: %w", err)
			}
			for _, document := range documents {
				if kubeadm, _ := document.(map[string]any); mapAt(kubeadm, "scheduler") != nil {
					f.addKubeadm("kind", flags, kubeadm, mountsOf(extra, "containerPath", "hostPath"))
					return nil
				}
			}
		}
	}
	f.addKubeadm("kind", flags, nil)
	return nil
}

func (f *finder) visitRancher(document map[string]any) error {
	flags := flagsOf([]any{document[rancherKeys[0]], document[rancherKeys[1]]})
	f.addFlags("k3s or RKE2", rancherKeys[0], flags, textAt(document, rancherKeys[2]))
	return nil
}

// visitWorkload looks for a scheduler's static pod, and for whatever runs the scheduler file of a ConfigMap.
func (f *finder) visitWorkload(document map[string]any) error {
	f.kinds = append(f.kinds, textAt(document, "kind"))
	pod := mapAt(document, "spec", "template", "spec")
	if pod == nil {
		pod = mapAt(document, "spec")
	}
	for _, container := range mapsAt(pod, "containers") {
		words := wordsOf([]any{container["command"], container["args"]})
		flags, image := commandFlags(words), textAt(container, "image")
		switch configMap := configMapAt(pod, container, flags["config"]); {
		case configMap != "":
			f.addCompanion(companion{configMap: configMap, apply: func(c *Config) {
				c.beside = true
				c.setImage(image)
				c.setFlags("args", flags)
			}})
		case document["kind"] == "Pod" && len(words) > 0 && path.Base(words[0]) == "kube-scheduler":
			f.addFlags("this pod", "command", flags, image)
		}
	}
	return nil
}

// configMapAt names the ConfigMap from which a container reads a file, if any.
func configMapAt(pod, container map[string]any, file string) string {
	for _, mount := range mapsAt(container, "volumeMounts") {
		volumes := mapsAt(pod, "volumes")
		i := slices.IndexFunc(volumes, func(volume map[string]any) bool { return textAt(volume, "name") == textAt(mount, "name") })
		if i >= 0 && file != "" && strings.HasPrefix(file+"/", strings.TrimSuffix(textAt(mount, "mountPath"), "/")+"/") {
			return textAt(volumes[i], "configMap", "name")
		}
	}
	return ""
}
