package prometheus

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/sources/packs"
)

// Holds reports whether a condition has a result now, as an alert's would. NaN
// and an answer with data missing are unknown, and so an error.
func Holds(ctx context.Context, source config.Source, promQL string) (bool, error) {
	r, err := NewReader(source, nil, packs.Scope{}, 0)
	if err != nil {
		return false, err
	}
	defer r.Close()
	result, warning, err := r.query(ctx, promQL, time.Time{})
	switch {
	case err != nil:
	case warning != "":
		err = fmt.Errorf("its answer is partial (%.200s)", warning)
	case slices.ContainsFunc(result, func(s series) bool { return math.IsNaN(s.Value.F) }):
		err = errors.New("the condition is NaN")
	default:
		return len(result) > 0, nil
	}
	return false, fmt.Errorf("prometheus %s: %w", source.Label(), err)
}
