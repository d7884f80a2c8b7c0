package apiserver

import (
	"net/http"
	"slices"
	"strings"

	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// discover serves the discovery that out-of-tree plugins use to find their custom resources.
func (s *Server) discover(w http.ResponseWriter, r *http.Request) error {
	root, api, _ := strings.Cut(strings.Trim(r.URL.Path, "/"), "/")
	notFound := apierrors.NewNotFound(schema.GroupResource{}, r.URL.Path)
	switch {
	case root == "api" && api == "":
		return writeJSON(w, http.StatusOK, metav1.APIVersions{Versions: []string{"v1"}})
	case root != "api" && root != "apis", api == eventsv1.SchemeGroupVersion.String():
		// Every kube-scheduler asks for the newer events, and without them writes fewer.
		return notFound
	}
	lists, err := s.resources()
	if err != nil {
		return err
	}
	if api == "" {
		return writeJSON(w, http.StatusOK, groupsOf(lists))
	}
	if i := slices.IndexFunc(lists, func(list *metav1.APIResourceList) bool { return list.GroupVersion == api }); i >= 0 {
		return writeJSON(w, http.StatusOK, lists[i])
	}
	return notFound
}

func groupsOf(lists []*metav1.APIResourceList) (all metav1.APIGroupList) {
	for _, list := range lists {
		name, version, grouped := strings.Cut(list.GroupVersion, "/")
		if !grouped {
			continue
		}
		entry := metav1.GroupVersionForDiscovery{GroupVersion: list.GroupVersion, Version: version}
		if i := slices.IndexFunc(all.Groups, func(group metav1.APIGroup) bool { return group.Name == name }); i >= 0 {
			all.Groups[i].Versions = append(all.Groups[i].Versions, entry)
		} else {
			all.Groups = append(all.Groups, metav1.APIGroup{Name: name, Versions: []metav1.GroupVersionForDiscovery{entry}, PreferredVersion: entry})
		}
	}
	return all
}
