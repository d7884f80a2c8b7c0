package cases

func plugins(yaml string) string { return "profiles: [{plugins: {" + yaml + "}}]" }

func args(plugin, yaml string) string {
	return "profiles: [{pluginConfig: [{name: " + plugin + ", args: {" + yaml + "}}]}]"
}

func extender(yaml string) string {
	return "extenders: [{urlPrefix: 'https://extender.invalid', filterVerb: f, " + yaml + "}]"
}

func spread(yaml string) string {
	return args("PodTopologySpread", "defaultingType: List, defaultConstraints: ["+yaml+"]")
}

func required(terms string) string {
	return args("NodeAffinity", "addedAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: ["+terms+"]}}")
}

const (
	zone   = "{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}"
	allOff = `disabled: [{name: "*"}]`
)

// furtherCases are other files of the kinds in testdata.
var furtherCases = map[string]testCase{
	"null is unset":                 {ok, "", "{parallelism: null, profiles: null, leaderElection: {leaseDuration: null}}"},
	"a name with an underscore":     {ok, "", "profiles: [{schedulerName: My_Scheduler}]"},
	"the lease that we pick":        {ok, "", "leaderElection: {leaderElect: true, resourceLock: leases, resourceName: kube-scheduler, resourceNamespace: kube-system}"},
	"an extender that alone counts": {ok, "", extender("managedResources: [{name: a.io/b, ignoredByScheduler: true}]")},
	"our own kind":                  {ok, "", "{apiVersion: kubescheduler.operator.openshift.io/v1alpha1, kind: KubeSchedulerConfig}"},
	"no rate limit":                 {ok, "", "clientConnection: {qps: -1, contentType: application/json, acceptContentTypes: 'application/json, */*'}"},
	"a slow lease":                  {ok, "", "leaderElection: {leaseDuration: 5m, renewDeadline: 1m, retryPeriod: 30s}"},
	"an entry without args":         {ok, "", "profiles: [{pluginConfig: [{name: NodeAffinity}]}]"},
	"typed args":                    {ok, "", args("VolumeBinding", "apiVersion: kubescheduler.config.k8s.io/v1, kind: VolumeBindingArgs, bindTimeoutSeconds: 0")},
	"balanced resources":            {ok, "", args("NodeResourcesBalancedAllocation", "resources: [{name: cpu}, {name: example.com/gpu, weight: 1}]")},
	"ignored resources":             {ok, "", args("NodeResourcesFit", "ignoredResources: [example.com/a], ignoredResourceGroups: [example.com]")},
	"a device timeout":              {ok, "", args("DynamicResources", "filterTimeout: 5s")},
	"no preemption":                 {warn, "stays Pending when the nodes are full", plugins("postFilter: {disabled: [{name: DefaultPreemption}]}")},
	"one scorer":                    {ok, "", plugins("score: {" + allOff + ", enabled: [{name: PodTopologySpread, weight: 2}]}")},
	"a scorer off at both":          {ok, "", plugins("preScore: {disabled: [{name: TaintToleration}]}, score: {disabled: [{name: TaintToleration}]}")},
	"an added profile's queue":      {ok, "", "profiles: [{schedulerName: a.b, plugins: {queueSort: {enabled: [{name: PrioritySort}]}}}]"},

	"an extender on localhost":     {warn, "loopback", "extenders: [{urlPrefix: 'http://LocalHost:1', filterVerb: f}]"},
	"an extender on IPv6 loopback": {warn, "loopback", "extenders: [{urlPrefix: 'http://[::1]:1', filterVerb: f}]"},
	"a resource that none checks":  {warn, "filterVerb", "extenders: [{urlPrefix: 'http://e.invalid', bindVerb: b, managedResources: [{name: a.io/b, ignoredByScheduler: true}]}]"},
	"a retired zone label":         {warn, "topology.kubernetes.io/zone", spread("{maxSkew: 1, topologyKey: failure-domain.beta.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway}")},
	"a misspelled host label":      {warn, "kubernetes.io/hostname", spread("{maxSkew: 1, topologyKey: kubernetes.io/hostnme, whenUnsatisfiable: ScheduleAnyway}")},
	"older args":                   {warn, "v1beta3", args("InterPodAffinity", "apiVersion: kubescheduler.config.k8s.io/v1beta3, hardPodAffinityWeight: 2")},
	"another lock":                 {warn, "resourceLock", "leaderElection: {resourceLock: endpoints}"},
	"only the essentials":          {warn, "filter", plugins("multiPoint: {" + allOff + ", enabled: [{name: PrioritySort}, {name: DefaultBinder}]}")},
	"volumes never bound":          {warn, "VolumeBinding", plugins("preBind: {" + allOff + "}")},
	"a weight on a filter":         {warn, "weight", plugins("filter: {enabled: [{name: NodePorts, weight: 3}]}")},
	"a lost default weight":        {warn, "weight", plugins("multiPoint: {enabled: [{name: NodeAffinity}]}")},
	"a shortened name":             {warn, "NodeResourcesBalancedAllocation", plugins("score: {disabled: [{name: BalancedAllocation}]}")},
	"args that none reads":         {warn, "ImageLocality", args("ImageLocality", "a: 1")},
	"args of an idle plugin":       {warn, "DefaultPreemption", "profiles: [{plugins: {postFilter: {" + allOff + "}}, pluginConfig: [{name: DefaultPreemption, args: {}}]}]"},
	"a resource sans domain":       {warn, "gpu", args("NodeResourcesBalancedAllocation", "resources: [{name: gpu}]")},
	"an unverified extender":       {warn, "not verified", extender("enableHTTPS: true")},
	"an inline key":                {warn, "secretMounts", extender("tlsConfig: {keyData: a2V5}")},

	"another version":            {refuse, "apiVersion", "apiVersion: kubescheduler.config.k8s.io/v2"},
	"too large a number":         {refuse, "32 bits", "parallelism: 4294967296"},
	"a backoff over the limit":   {refuse, "podMaxBackoffSeconds", "podInitialBackoffSeconds: 11"},
	"a negative burst":           {refuse, "burst", "clientConnection: {burst: -1}"},
	"a bad accepted type":        {refuse, "acceptContentTypes", "clientConnection: {acceptContentTypes: text/html}"},
	"a duration without unit":    {refuse, "15s", "leaderElection: {leaseDuration: 30}"},
	"too long a lease":           {refuse, "leaseDuration", "leaderElection: {leaseDuration: 6m}"},
	"too long a retry":           {refuse, "retryPeriod", "leaderElection: {leaseDuration: 4m, renewDeadline: 3m, retryPeriod: 31s}"},
	"a name with a space":        {refuse, "schedulerName", "profiles: [{schedulerName: my scheduler}]"},
	"a field of spec":            {refuse, "move it to spec.preset", "preset: NoScoring"},
	"args beside their entry":    {refuse, "args.scoringStrategy of NodeResourcesFit", "profiles: [{scoringStrategy: {}}]"},
	"a plugin near a stock one":  {refuse, "--image", plugins("score: {enabled: [{name: NodeResourcesFitX}]}")},
	"a name no event can have":   {refuse, "63", "profiles: [{schedulerName: a123456789b123456789c123456789d123456789e123456789f123456789.long}]"},
	"an empty profile":           {refuse, "profiles[0]", "profiles: [null]"},
	"two queues":                 {refuse, "queueSort", "profiles: [{schedulerName: a}, {schedulerName: b, plugins: {queueSort: {enabled: [{name: PrioritySort}]}}}]"},
	"no binder":                  {refuse, "DefaultBinder", plugins("bind: {" + allOff + "}")},
	"nothing at all":             {refuse, "queueSort", plugins("multiPoint: {" + allOff + "}")},
	"everything enabled":         {refuse, "only be disabled", plugins(`score: {enabled: [{name: "*"}]}`)},
	"a plugin twice":             {refuse, "twice", plugins("score: {enabled: [{name: ImageLocality}, {name: ImageLocality}]}")},
	"one preFilter off":          {refuse, "NodePorts", plugins("preFilter: {disabled: [{name: NodePorts}]}")},
	"reserve off":                {refuse, "reserve", plugins("reserve: {" + allOff + "}")},
	"a scorer without its state": {refuse, "preScore", plugins("multiPoint: {disabled: [{name: TaintToleration}]}, score: {enabled: [{name: TaintToleration}]}")},
	"args twice":                 {refuse, "twice", "profiles: [{pluginConfig: [{name: NodeAffinity}, {name: NodeAffinity}]}]"},
	"args of another kind":       {refuse, "NodeAffinityArgs", args("NodeAffinity", "kind: VolumeBindingArgs")},
	"args of a volume limit":     {refuse, "NodeVolumeLimits", args("GCEPDLimits", "")},
	"no preemption candidates":   {refuse, "minCandidateNodesAbsolute", args("DefaultPreemption", "minCandidateNodesAbsolute: 0, minCandidateNodesPercentage: 0")},
	"a negative device timeout":  {refuse, "filterTimeout", args("DynamicResources", "filterTimeout: -1s")},
	"a negative volume timeout":  {refuse, "bindTimeoutSeconds", args("VolumeBinding", "bindTimeoutSeconds: -1")},
	"a weighted balance":         {refuse, "weight", args("NodeResourcesBalancedAllocation", "resources: [{name: cpu, weight: 2}]")},
	"a strategy without type":    {refuse, "type", args("NodeResourcesFit", "scoringStrategy: {resources: [{name: cpu}]}")},
	"a group with a slash":       {refuse, "ignoredResourceGroups", args("NodeResourcesFit", "ignoredResourceGroups: [a/b]")},
	"an unsorted shape": {refuse, "utilization", args("NodeResourcesFit",
		"scoringStrategy: {type: RequestedToCapacityRatio, requestedToCapacityRatio: {shape: [{utilization: 9, score: 1}, {utilization: 1, score: 2}]}}")},
	"a constraint twice":       {refuse, "repeats", spread(zone + ", " + zone)},
	"an empty constraint":      {refuse, "maxSkew", spread("{}")},
	"a constraint's selector":  {refuse, "labelSelector", spread("{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {}}")},
	"an unknown operator":      {refuse, "matchExpressions[0].operator", required("{matchExpressions: [{key: a, operator: Equals}]}")},
	"an affinity for no node":  {refuse, "matches no node", required("")},
	"a URL without scheme":     {refuse, "urlPrefix", "extenders: [{urlPrefix: 'extender:80', filterVerb: f}]"},
	"two binding extenders":    {refuse, "bindVerb", "extenders: [{urlPrefix: 'http://127.0.0.1:1', bindVerb: b}, {urlPrefix: 'http://127.0.0.1:1', bindVerb: b}]"},
	"an extender managing cpu": {refuse, "extended resource", extender("managedResources: [{name: cpu}]")},
	"insecure with a CA":       {refuse, "insecure", extender("tlsConfig: {insecure: true, caFile: /ca}")},
	"a CA that is none":        {refuse, "caData", extender("tlsConfig: {caData: a2V5}")},
	"a key that is not base64": {refuse, "base64", extender("tlsConfig: {keyData: '-----BEGIN'}")},
}
