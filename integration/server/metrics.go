package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

// WithMetrics is the flag for a server whose [Process.Metrics] will be read.
const WithMetrics = "--metrics=127.0.0.1:0"

var metricsURL = regexp.MustCompile(`http://127\.0\.0\.1:\d+/metrics`)

// Metrics returns the server's metrics by name, labels included. The server must have answered a call.
func (p *Process) Metrics(ctx context.Context) (_ map[string]float64, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, metricsURL.FindString(p.Log()), nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, response.Body.Close()) }()
	text, err := io.ReadAll(response.Body)
	metrics := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			metrics[name] = value
		}
	}
	return metrics, err
}
