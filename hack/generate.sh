#!/usr/bin/env bash
# Regenerates deep copies, model names, pkg/generated and the CRDs, and from those the Helm chart's objects, the Kustomize base and the
# JSON Schema. With --verify it changes nothing, and fails if any code or CRD is stale.
set -euo pipefail

# API packages under pkg/apis. Each gets deep copies, and a typed client, listers and informers.
apis=(
	kubescheduler/v1alpha1
	assignments/v1alpha1
)

# The aggregated API has no CRD, and cannot be watched, so it has no listers or informers either.
aggregated=visibility/v1alpha1

# GROUP_PLURAL:FILE, where FILE is under manifests. hack/crd-patches/GROUP_PLURAL.yaml, if present, amends the schema.
crds=(
	kubescheduler.operator.openshift.io_kubescheduleroperatorconfigs:0000_25_scheduler-operator_01_config.crd.yaml
	assignments.kube-valet.io_nodeassignmentgroups:0000_25_scheduler-operator_01_group.crd.yaml
	assignments.kube-valet.io_podassignmentrules:0000_25_scheduler-operator_01_rule.crd.yaml
	assignments.kube-valet.io_clusterpodassignmentrules:0000_25_scheduler-operator_01_clusterrule.crd.yaml
)

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=$root/bin/tools
module=$(cd "$root" && go list -m)
packages=("${apis[@]/#/$module/pkg/apis/}")

generate_code() {
	local out=pkg/generated
	"$tools/deepcopy-gen" --output-file zz_generated.deepcopy.go "${packages[@]}" "$module/pkg/apis/$aggregated"
	"$tools/client-gen" --clientset-name versioned --input-base "$module/pkg/apis" "${apis[@]/#/--input=}" --input=$aggregated \
		--output-dir $out/clientset --output-pkg "$module/$out/clientset"
	"$tools/lister-gen" --output-dir $out/listers --output-pkg "$module/$out/listers" "${packages[@]}"
	"$tools/informer-gen" --output-dir $out/informers --output-pkg "$module/$out/informers" \
		--versioned-clientset-package "$module/$out/clientset/versioned" --listers-package "$module/$out/listers" \
		"${packages[@]}"
}

# The aggregated API's OpenAPI must define all that its kinds, and the generic server's routes, refer to.
generate_openapi() {
	local out=pkg/generated/openapi
	local shared=(k8s.io/apimachinery/pkg/{apis/meta/v1,runtime,version,api/resource})
	"$tools/openapi-gen" --output-dir $out --output-pkg "$module/$out" --output-file zz_generated.openapi.go \
		--output-model-name-file zz_generated.model_name.go "${shared[@]/#/--readonly-pkg=}" \
		--report-filename violations "${shared[@]}" "$module/pkg/apis/$aggregated"
	if grep -F "$module" violations >&2; then
		return 1
	fi
}

generate_crds() {
	local crd name patch
	mkdir manifests
	"$tools/controller-gen" crd "${packages[@]/#/paths=}" output:crd:dir=unpatched
	for crd in "${crds[@]}"; do
		name=${crd%%:*}
		patch=$root/hack/crd-patches/$name.yaml
		[[ -f $patch ]] || patch=
		"$tools/patchcrd" -schema-patch "$patch" <"unpatched/$name.yaml" >"manifests/${crd#*:}"
	done
}

# Lists the generated files under the current directory.
generated_files() {
	find pkg -type f \( -path 'pkg/generated/*' -o -name 'zz_generated.*' \)
	printf 'manifests/%s\n' "${crds[@]#*:}"
}

case "$*" in
"") verify=false ;;
--verify) verify=true ;;
*)
	echo "usage: $0 [--verify]" >&2
	exit 2
	;;
esac

go -C "$root/hack/tools" build -o "$tools/" tool

# The generators run on a copy, so that a failure halfway leaves the tree as it was.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/pkg"
cp "$root/go.mod" "$root/go.sum" "$scratch"
cp -R "$root/pkg/apis" "$scratch/pkg"
# Expansions are written by hand. client-gen declares an empty one for each that it does not find.
(cd "$root" && find pkg/generated -name '*_expansion.go' ! -name generated_expansion.go | tar -cf - -T -) | tar -xf - -C "$scratch"
cd "$scratch"
find pkg -name 'zz_generated.*' -delete
generate_code
generate_openapi
generate_crds

status=0
for file in $( (generated_files && cd "$root" && generated_files) | sort -u); do
	if cmp -s "$file" "$root/$file"; then
		continue
	elif $verify; then
		echo "$file is stale: run make generate" >&2
		status=1
	elif [[ -f $file ]]; then
		mkdir -p "$(dirname "$root/$file")"
		cp "$file" "$root/$file"
	else
		rm "$root/$file"
	fi
done
$verify || (cd "$root" && go run ./pkg/internal/platform/install/generate)
exit $status
