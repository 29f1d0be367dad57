package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	// One pod runs throughout, and one as large as a node for the second of ten hours.
	tenHours = "created,ended,cpu\n,2026-01-05T10:00:00Z,8\n2026-01-05T00:00:00Z,2026-01-05T00:00:00Z,\n2026-01-05T01:00:00Z,2026-01-05T02:00:00Z,8\n"
	webNodes = "groups: [{name: web, nodeTemplate: {allocatable: {cpu: 8}}"
	oneSlot  = webNodes + ", refill: true, pricePerNodeHour: 2, slots: [{name: s, replicas: 1, requests: {cpu: 8}}]}]"
)

func TestReplayTableAndJSON(t *testing.T) {
	args := []string{"replay", "--history", "-", policyFile(t, oneSlot), "--skip", "30m", "--node-startup", "5m"}
	got, warnings, err := execute(t, tenHours, args...)
	want := `GROUP   RUN          PODS   WAITED       WAIT-P50   WAIT-P95   WAIT-MAX   NODE-HOURS   IDLE-NODE-HOURS   COST    IDLE-COST
web     policy       1      0 (0.0%)     -          -          -          20.2         9.7               40.31   19.31
web     autoscaler   1      1 (100.0%)   5m10s      5m10s      5m10s      10.8         0.2               21.50   0.50
web     pausePods    1      0 (0.0%)     -          -          -          20.2         9.7               40.33   19.33
`
	if err != nil || warnings != "" || got != want {
		t.Errorf("got\n%s\nwant\n%s\n%s%v", got, want, warnings, err)
	}

	saved := filepath.Join(t.TempDir(), "saved.csv")
	got, _, err = execute(t, tenHours, append(args, "-o", "json", "--save-history", saved)...)
	var doc struct {
		Groups []struct {
			Runs []struct {
				Name                     string
				Pods, Waited             int
				NodeHours, IdleNodeHours float64
			}
		}
	}
	if err != nil || json.Unmarshal([]byte(got), &doc) != nil {
		t.Fatal(got, err)
	}
	if got, want := fmt.Sprint(doc.Groups[0].Runs[1]), "{autoscaler 1 1 10.75 0.25}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	csv, _ := os.ReadFile(saved)
	if again, _, _ := execute(t, string(csv), append(args, "-o", "json")...); again != got {
		t.Errorf("the saved history gives\n%s\nand the first\n%s", again, got)
	}
}

func TestReplayNamesWhatIsWrong(t *testing.T) {
	const file = "--history=-"
	for _, tc := range []struct{ policy, csv, flags, want string }{
		{oneSlot, tenHours, "", "give one of --history and --prometheus"},
		{oneSlot, tenHours, file + " --since=3d", "--since goes with --prometheus"},
		{oneSlot, tenHours, file + " --skip=1d", "leaves nothing of the history"},
		{oneSlot, tenHours, file + " --node-startup=-1m", "write a time from 0s"},
		{oneSlot, tenHours + "yesterday,,1\n", file, "standard input: line 5"},
		{"groups: [{name: web}]", tenHours, file, `size of a node of group "web" is unknown`},
		{"groups: [{name: a}, {name: b}]", tenHours, file, "the policy has 2"},
		{oneSlot, "created,ended,memory\n1767600000,1767600060,1Gi\n", file, `too large for its node, the first in "memory"`},
		{webNodes + ", slots: [{name: s, replicas: 1, podTemplateRef: {namespace: a, name: b}}]}]", tenHours, file, "give it requests and replicas"},
		{oneSlot, tenHours + ",,9\n", file, `Warning: group "web" has 1 pod too large`},
		{webNodes + ", perZone: true}]", tenHours, file, "Warning: group \"web\" has perZone: true"},
	} {
		_, warnings, err := execute(t, tc.csv, append([]string{"replay", policyFile(t, tc.policy)}, strings.Fields(tc.flags)...)...)
		if got := fmt.Sprint(warnings, err); !strings.Contains(got, tc.want) {
			t.Errorf("got %q, want %q", got, tc.want)
		}
	}
}

func TestReplayAsksPrometheusAsTold(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer open" || r.Header.Get("Tenant") != "shop" || !strings.Contains(r.FormValue("query"), `cluster="prod"`) {
			t.Errorf("it asked %s with %v", r.FormValue("query"), r.Header)
		}
		http.Error(w, "not today", http.StatusForbidden)
	}))
	defer server.Close()
	_, _, err := execute(t, "", "replay", "--prometheus", server.URL, "--since", "2d",
		"--prometheus-token", "open", "--prometheus-tenant", "shop", "--prometheus-tenant-header", "Tenant", "--prometheus-match", "cluster=prod")
	if !strings.Contains(fmt.Sprint(err), "403") {
		t.Errorf("got %v, want the server's refusal", err)
	}
}
