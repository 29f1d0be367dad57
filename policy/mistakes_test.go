package policy

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const maxMessage = 64 << 10

func defaults(fields string) string { return "defaults: {" + fields + "}" }
func slot(fields string) string     { return defaults("slots: [{name: s, " + fields + "}]") }
func schedule(fields string) string { return defaults("schedules: [{spareNodes: 1, " + fields + "}]") }
func start(cron string) string      { return schedule(fmt.Sprintf("duration: 1h, start: %q", cron)) }
func timeZone(name string) string {
	return schedule("start: '@daily', duration: 1h, timeZone: " + name)
}

var mistakes = []struct{ text, field, mend string }{
	{defaults("scaleDownBufferRatio: 25"), "defaults.scaleDownBufferRatio", "write 25% or 0.25"},
	{defaults("scaleDownBufferRatio: 1"), "defaults.scaleDownBufferRatio", "write 1%"},
	{defaults("scaleDownBufferRatio: -0.1"), "defaults.scaleDownBufferRatio", "such as 0.25 or 25%"},
	{defaults("scaleDownBufferRatio: '0,25'"), "defaults.scaleDownBufferRatio", "such as 0.25 or 25%"},
	{defaults("scaleDownBufferRatio: 1e999999999"), "defaults.scaleDownBufferRatio", "such as 0.25 or 25%"},
	{defaults("scaleDownBufferRatio: 1e-99"), "defaults.scaleDownBufferRatio", "round it"},
	{defaults("scaleDownBufferRatio: [0.1]"), "defaults.scaleDownBufferRatio", "want a single value, got a list"},
	{"autoscaler: {utilizationThreshold: 50}", "autoscaler.utilizationThreshold", "write 50% or 0.5"},

	{defaults("scaleDownBufferRatio: "), "defaults.scaleDownBufferRatio", "give one, or remove the line"},
	{defaults("maxExtraNodes: "), "defaults.maxExtraNodes", "give one, or remove the line"},
	{defaults("refill: null"), "defaults.refill", "give one, or remove the line"},
	{defaults("pricePerNodeHour: ~"), "defaults.pricePerNodeHour", "give one, or remove the line"},
	{defaults("nodeStartupTimeout: "), "defaults.nodeStartupTimeout", "give one, or remove the line"},
	{defaults("minFree: {cpu: }"), "defaults.minFree.cpu", "give one, or remove the line"},

	{defaults("scaleDownBuferRatio: 0.1"), "defaults.scaleDownBuferRatio", "did you mean scaleDownBufferRatio?"},
	{"groups: [{name: a}, {name: b, minfree: {}}]", "groups[1].minfree", "did you mean minFree?"},
	{"group: []", "group", "did you mean groups?"},
	{"scaleDownBufferRatio: 0.1", "scaleDownBufferRatio", "check its indentation; the fields here are apiVersion, kind"},
	{"ignorePods: {app: pause}", "ignorePods.app", "matchLabels, matchExpressions"},
	{defaults("refill\u200b: true"), `defaults."refill\u200b"`, "did you mean refill?"},
	{"defaults:\n\u00a0\u00a0refill: true", `"\u00a0\u00a0refill"`, "use plain spaces"},
	{"groups: {name: a}", "groups", "start with a dash"},
	{"groups: [a]", "groups[0]", "want a mapping"},
	{defaults("resources: cpu"), "defaults.resources", "want a list"},
	{"groups: [{name: [a]}]", "groups[0].name", "want a single value"},

	{"groups: [{name: a}, {name: a}]", "groups[1].name", "merge this entry into groups[0]"},
	{"groups: [{spareNodes: 1}]", "groups[0].name", "is required"},
	{"groups: [{name: a/eu-1a}]", "groups[0].name", "must not contain a slash"},
	{"groups: [{name: “a”}]", "groups[0].name", "use straight ones"},
	{"groups: [{name: a\u200b}]", "groups[0].name", "must be printable"},
	{"groups: [{name: a, nodeSelector: {pool: a b}}]", "groups[0].nodeSelector.pool", "alphanumeric"},
	{"groups: [{name: a, zones: [z]}]", "groups[0].zones", "add perZone: true"},
	{defaults("zones: [z]"), "defaults.zones", "add perZone: true"},
	{defaults("perZone: true, zones: [z, z]"), "defaults.zones[1]", "remove it"},
	{defaults("perZone: true, zones: ['']"), "defaults.zones[0]", "remove it"},
	{"groupBy: [{label: a, annotation: b}]", "groupBy[0]", "either a label or an annotation"},
	{"groupBy: [{label: pool=a}]", "groupBy[0]", "alphanumeric"},
	{"ignorePods: {}", "ignorePods", "give matchLabels"},
	{"ignorePods: {matchLabels: {app: a b}}", "ignorePods.matchLabels.app", "alphanumeric"},
	{"ignorePods: {matchExpressions: [{key: a, operator: in}]}", "ignorePods.matchExpressions[0].operator", "In NotIn"},
	{"ignorePods: {matchExpressions: [{key: a, operator: In}]}", "ignorePods.matchExpressions[0].values", "must be specified"},
	{"startupTaints: ['a=b:NoSchedule']", "startupTaints[0]", "without the effect"},
	{"leavingTaints: ['*=*']", "leavingTaints[0]", "more than *"},
	{"placeholder: {image: a b}", "placeholder.image", "must not contain spaces"},
	{"placeholder: {priorityClassName: Low}", "placeholder.priorityClassName", "lowercase"},

	{defaults("minFree: {memory: 8GB}"), "defaults.minFree.memory", "write 8Gi"},
	{defaults("minFree: {memory: 8 gib}"), "defaults.minFree.memory", "write 8Gi"},
	{defaults("minFree: {memory: 8 Gi}"), "defaults.minFree.memory", "write 8Gi"},
	{defaults("minFree: {memory: Gi}"), "defaults.minFree.memory", "such as 4, 500m or 8Gi"},
	{defaults("minFree: {memory: 512m}"), "defaults.minFree.memory", "Mi or Gi"},
	{defaults("minFree: {memory: 8192}"), "defaults.minFree.memory", "Mi or Gi"},
	{defaults("minFree: {ephemeral-storage: 100}"), "defaults.minFree.ephemeral-storage", "Mi or Gi"},
	{defaults("minFree: {memory: 100Ei}"), "defaults.minFree.memory", "less than 8Ei"},
	{defaults("minFree: {memory: 1e99}"), "defaults.minFree.memory", "less than 8Ei"},
	{defaults("minFree: {memory: 1e999999999}"), "defaults.minFree.memory", "out of range"},
	{defaults("minFree: {memory: 1e-999999999}"), "defaults.minFree.memory", "out of range"},
	{defaults("minFree: {memory: 1e- 999999999}"), "defaults.minFree.memory", "not a quantity"},
	{defaults("minFree: {cpu: 4Gi}"), "defaults.minFree.cpu", "write cores"},
	{defaults("minFree: {cpu: 500M}"), "defaults.minFree.cpu", "write cores"},
	{defaults("minFree: {cpu: -1}"), "defaults.minFree.cpu", "must not be negative"},
	{defaults("minFree: {nvidia.com/gpu: 0.5}"), "defaults.minFree.nvidia.com/gpu", "whole number"},
	{defaults("minFree: {gpu: 1}"), "defaults.minFree.gpu", "such as nvidia.com/gpu"},
	{defaults("resources: []"), "defaults.resources", "set it to 0"},
	{defaults("resources: [CPU]"), "defaults.resources[0]", "write cpu, memory"},
	{defaults("resources: [cpu, cpu]"), "defaults.resources[1]", "remove it"},
	{defaults("ignorePodResources: [licence]"), "defaults.ignorePodResources[0]", "a full name"},

	{defaults("spareNodes: 1.5"), "defaults.spareNodes", "digits only"},
	{defaults("spareNodes: 4294967297"), "defaults.spareNodes", "out of range"},
	{defaults("spareNodes: 100001"), "defaults.spareNodes", "at most 100000"},
	{defaults("maxExtraNodes: -1"), "defaults.maxExtraNodes", "at least 0"},
	{defaults("maxRefillStep: 0"), "defaults.maxRefillStep", "at least 1"},
	{defaults("refill: 1"), "defaults.refill", "true or false"},
	{defaults("pricePerNodeHour: $0.38"), "defaults.pricePerNodeHour", "with no unit"},
	{defaults("pricePerNodeHour: NaN"), "defaults.pricePerNodeHour", "from 0 to"},
	{defaults("nodeStartupTimeout: 15"), "defaults.nodeStartupTimeout", "such as 30s, 15m or 48h"},
	{defaults("nodeStartupTimeout: 0s"), "defaults.nodeStartupTimeout", "from 1s"},
	{defaults("newPodScaleUpDelay: -1s"), "defaults.newPodScaleUpDelay", "from 0s"},
	{defaults("nodeTemplate: {taints: [{key: a}]}"), "defaults.nodeTemplate.taints[0].effect", "NoSchedule"},

	{slot("replicas: 1"), "defaults.slots[0]", "exactly one of requests"},
	{slot("replicas: 1, requests: {cpu: 1}, podTemplateRef: {namespace: a, name: b}"), "defaults.slots[0]", "exactly one of requests"},
	{slot("requests: {cpu: 1}"), "defaults.slots[0]", "say how many"},
	{slot("requests: {cpu: 1}, limits: {memory: 1Gi}"), "defaults.slots[0]", "a resource that the pod requests"},
	{slot("requests: {cpu: 1}, percentage: 20"), "defaults.slots[0].percentage", "use replicas"},
	{slot("percentage: 20%"), "defaults.slots[0].percentage", "digits only"},
	{slot("replicas: 1, podTemplateRef: {name: a}"), "defaults.slots[0].podTemplateRef", "give a namespace"},
	{slot("replicas: 1, scalableRef: {kind: deployment, namespace: a, name: b}"), "defaults.slots[0].scalableRef.kind", "must be Deployment"},
	{slot("replicas: 1, scalableRef: {apiGroup: apps/v1, kind: Deployment, namespace: a, name: b}"), "defaults.slots[0].scalableRef.apiGroup", "must be apps"},

	{start("2027-02-30T08:00"), "defaults.schedules[0].start", "such as 2027-01-04T08:00"},
	{schedule("start: '@daily', duration: 1h, maxExtraNodes: -1"), "defaults.schedules[0].maxExtraNodes", "at least 0"},
	{defaults("prices: [{nodeSelector: {a: b}}]"), "defaults.prices[0]", "give a nodeSelector and perNodeHour"},
	{defaults("prices: [{nodeSelector: {a: b}, perNodeHour: -1}]"), "defaults.prices[0].perNodeHour", "from 0"},
	{"bufferLimits: {gpu: 1}", "bufferLimits.gpu", "nvidia.com/gpu"},
	{"groups: [{name: a, matchExpressions: [{key: a, operator: in, values: [b]}]}]", "groups[0].matchExpressions[0].operator", "In NotIn"},
	{start("08:00"), "defaults.schedules[0].start", "five cron fields"},
	{start("0 0 8 * * 1"), "defaults.schedules[0].start", "five cron fields"},
	{start("0 8 * * 7"), "defaults.schedules[0].start", "Sunday is 0"},
	{start("0 8 30 2 *"), "defaults.schedules[0].start", "never comes"},
	{start(", 8 * * *"), "defaults.schedules[0].start", "a field is empty"},
	{start("@every 1h"), "defaults.schedules[0].start", "no fixed start"},
	{start("CRON_TZ=UTC"), "defaults.schedules[0].start", "in timeZone"},
	{schedule("start: '@daily'"), "defaults.schedules[0].duration", "such as 15m"},
	{schedule("start: '@daily', duration: 2d"), "defaults.schedules[0].duration", "48h"},
	{timeZone("Berlin"), "defaults.schedules[0].timeZone", "such as Europe/Berlin"},
	{timeZone("Local"), "defaults.schedules[0].timeZone", "such as Europe/Berlin"},
	{timeZone("localtime"), "defaults.schedules[0].timeZone", "such as Europe/Berlin"},
	{timeZone("posix/Europe/Berlin"), "defaults.schedules[0].timeZone", "such as Europe/Berlin"},
	{defaults("schedules: [{start: '@daily', duration: 1h}]"), "defaults.schedules[0]", "give scaleDownBufferRatio"},
}

func refusal(t *testing.T, text string) string {
	t.Helper()
	if _, err := Parse([]byte(text)); err != nil {
		return err.Error()
	}
	t.Errorf("accepted:\n%.500s", text)
	return ""
}

func TestErrorsNameTheFieldAndTheMend(t *testing.T) {
	for _, mistake := range mistakes {
		got := refusal(t, head+mistake.text)
		if !strings.HasPrefix(got, mistake.field+": ") || !strings.Contains(got, mistake.mend) || strings.Contains(got, "\n") {
			t.Errorf("%s\n got %s\nwant %s: ... %s", mistake.text, got, mistake.field, mistake.mend)
		}
	}
}

func TestOneRunShowsEveryInvalidValue(t *testing.T) {
	want := "defaults.spareNodes: must be at least 0\ngroups[0].name: is required"
	if got := refusal(t, head+"defaults: {spareNodes: -1}\ngroups: [{}]"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestUnreadableFilesNameTheCause(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for name, test := range map[string]struct{ text, want string }{
		"empty":                {"", "it is empty: start with `apiVersion: bufferkeeper.io/v1alpha1`"},
		"only comments":        {"# later\n---\n", "it is empty"},
		"no header":            {"defaults: {}", "apiVersion: must be bufferkeeper.io/v1alpha1\nkind: must be BufferPolicy"},
		"prose":                {"ten percent", "want a mapping (key: value), got a single value: start with"},
		"another kind":         {"kind: DeschedulerPolicy", `found "DeschedulerPolicy": want BufferPolicy`},
		"two policies":         {head + "---\n" + head, "2 policy documents"},
		"a stray separator":    {head + "---\ndefaults: {}", "remove the ---"},
		"tabs":                 {head + "defaults:\n\trefill: true", "line 4 is indented with a tab"},
		"UTF-16 with no mark":  {utf16(t, unicode.LittleEndian, unicode.IgnoreBOM, head), "save it as UTF-8"},
		"a missing dash":       {head + "groups:\n- name: a\n  name: b", `line 5: "name" is already given in line 4`},
		"ConfigMap, other key": {"kind: ConfigMap\ndata: {policy.yml: x}", "with the key policy.yaml"},
		"ConfigMap, empty":     {"kind: ConfigMap\ndata:\n  policy.yaml:", "key policy.yaml of the ConfigMap: it is empty"},
		"ConfigMap, no bar":    {strings.Replace(inConfigMap(head), "|", "", 1), "write `policy.yaml: |`"},
		"ConfigMap, twice":     {inConfigMap(inConfigMap(head)), "put only the policy there"},
		"ConfigMap, mistake":   {inConfigMap(head + defaults("spareNodes: x")), "defaults.spareNodes: "},
		"too large":            {head + strings.Repeat("#\n", maxBytes/2), "larger than the limit of 1 MiB"},
		"too deep":             {head + "a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), "limit of 100 levels"},
		"alias bomb":           {head + bomb, "with its anchors expanded, it is larger than the limit of 1 MiB"},
		"many bombs":           {strings.Repeat(inConfigMap(bomb)+"---\n", 500), "500 policy documents"},
		"too many entries":     {head + "groups: [" + strings.Repeat("{},", maxEntries) + "]", "limit of 50000"},
		"many mistakes":        {head + defaults("perZone: true, zones: ["+strings.Repeat("z,", 40_000)+"z]"), "\nand 39980 more"},
		"a huge field name":    {head + "? " + strings.Repeat("x", 500_000) + "\n: 1", "unknown field"},
		"a huge value":         {head + start(strings.Repeat("x", 500_000)), "five cron fields"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := refusal(t, test.text); !strings.Contains(got, test.want) || len(got) > maxMessage {
				t.Errorf("got %.500q (%d bytes), want %q", got, len(got), test.want)
			}
		})
	}
}
