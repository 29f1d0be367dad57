// Package scrape reads the metrics of a keeper that was started with --metrics-bind-address 127.0.0.1:0.
package scrape

import (
	"context"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

var servingAt = regexp.MustCompile(`address="(127\.0\.0\.1:\d+)"`)

// Address is empty until the log tells it.
func Address(log string) string {
	if match := servingAt.FindStringSubmatch(log); match != nil {
		return match[1]
	}
	return ""
}

// Get fetches a path such as /readyz.
func Get(ctx context.Context, address, path string) (status int, body string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return 0, "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

// Metrics has the series of a prefix by the rest of their text, such as held_nodes{group="a"}.
func Metrics(ctx context.Context, address, prefix string) (map[string]float64, error) {
	_, body, err := Get(ctx, address, "/metrics")
	if err != nil {
		return nil, err
	}
	metrics := map[string]float64{}
	for line := range strings.Lines(body) {
		if sample, found := strings.CutPrefix(strings.TrimSpace(line), prefix); found {
			space := strings.LastIndexByte(sample, ' ')
			if metrics[sample[:space]], err = strconv.ParseFloat(sample[space+1:], 64); err != nil {
				return nil, err
			}
		}
	}
	return metrics, nil
}
