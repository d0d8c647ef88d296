package engine

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"chevron/catalog"
	"chevron/costing"
	"chevron/fault"
	"chevron/internal/civil"
	"chevron/internal/threshold"
	"chevron/rules"
	"chevron/types"
	"chevron/vector"
)

const maxBatchSize = 1 << 16

// maxModelWorkers is more than the cores of any one machine.
const maxModelWorkers = 1024

// settings is what SET changes. A statement takes a copy when it is planned.
type settings struct {
	schema         string
	zone           *time.Location
	batchSize      int
	operatorMemory int64
	thresholds     threshold.Scale
	falsehood      costing.Falsehood
	modelWorkers   int
	timeout        time.Duration
	partitions     int
	disabledRules  string
	rules          rules.Pipeline
	// isBackground is for the engine's own work, which gives way to queries. SET cannot change it.
	isBackground bool
}

func (e *Engine) defaultSettings() settings {
	return settings{
		schema: e.defaultSchema(), zone: time.UTC, batchSize: vector.DefaultSize,
		rules: e.options.Rules, timeout: e.options.StatementTimeout,
	}
}

// setting is one name that SET, RESET, current_setting and duckdb_settings() know.
type setting struct {
	name, description string
	get               func(e *Engine, s *settings) types.Value
	// set is nil for what only the server's own options decide.
	set func(e *Engine, s *settings, text string) error
}

var knownSettings = []setting{
	{
		"batch_size", "The number of rows that operators pass on at a time",
		func(_ *Engine, s *settings) types.Value { return types.BigIntOf(int64(s.batchSize)) },
		func(_ *Engine, s *settings, text string) (err error) {
			s.batchSize, err = strconv.Atoi(text)
			if err != nil || s.batchSize < 1 || s.batchSize > maxBatchSize {
				return fault.New(fault.Invalid,
					"batch_size must be a whole number from 1 to %d, not %q", maxBatchSize, text)
			}
			return nil
		},
	},
	{
		"disabled_rules", "The optimizer rules that are switched off, separated by commas, or 'all'",
		func(_ *Engine, s *settings) types.Value { return types.VarcharOf(s.disabledRules) },
		func(e *Engine, s *settings, text string) (err error) {
			s.disabledRules = text
			s.rules, err = e.options.Rules.Without(strings.Split(text, ",")...)
			return err
		},
	},
	{
		"false_estimates", "How estimates are made wrong, to test the optimizer: 'none', 'high', 'low' or 'mixed'",
		func(_ *Engine, s *settings) types.Value { return types.VarcharOf(s.falsehood.String()) },
		func(_ *Engine, s *settings, text string) (err error) {
			s.falsehood, err = costing.ParseFalsehood(text)
			return err
		},
	},
	{
		"memory_limit", "The memory that all queries, temporary tables and the cache share",
		func(e *Engine, _ *settings) types.Value {
			return types.VarcharOf(humanize.Bytes(uint64(e.budget.Limit())))
		},
		nil,
	},
	{
		"model_workers",
		"The number of workers for which EXPLAIN ANALYZE models a query's critical path, or 0 for none",
		func(_ *Engine, s *settings) types.Value { return types.BigIntOf(int64(s.modelWorkers)) },
		func(_ *Engine, s *settings, text string) error {
			workers, err := strconv.Atoi(text)
			if err != nil || workers < 0 || workers > maxModelWorkers {
				return fault.New(fault.Invalid,
					"model_workers must be a whole number from 0 to %d, not %q", maxModelWorkers, text)
			}
			s.modelWorkers = workers
			return nil
		},
	},
	{
		"operator_memory", "The bytes that an operator holds before it spills, or 0 for as many as are free",
		func(_ *Engine, s *settings) types.Value { return types.BigIntOf(s.operatorMemory) },
		func(_ *Engine, s *settings, text string) error {
			bytes, err := humanize.ParseBytes(text)
			s.operatorMemory = int64(bytes)
			if err != nil || s.operatorMemory < 0 {
				return fault.New(fault.Invalid, "operator_memory must be a size such as '64MB', not %q", text)
			}
			return nil
		},
	},
	{
		"partitions", "The most endpoints of a query, which any replica can then read, or 0 for one on this server",
		func(_ *Engine, s *settings) types.Value { return types.BigIntOf(int64(s.partitions)) },
		func(_ *Engine, s *settings, text string) (err error) {
			s.partitions, err = ParsePartitions(text)
			return err
		},
	},
	{
		"schema", "The schema in which bare names are looked up",
		func(_ *Engine, s *settings) types.Value { return types.VarcharOf(s.schema) },
		func(_ *Engine, s *settings, text string) error {
			s.schema = text
			return nil
		},
	},
	{
		"shrink_thresholds", "Whether operators change their strategies at a few rows, so that tests reach every path",
		func(_ *Engine, s *settings) types.Value { return types.BoolOf(s.thresholds == threshold.Shrunk) },
		func(_ *Engine, s *settings, text string) error {
			shrunk, err := strconv.ParseBool(text)
			if err != nil {
				return fault.New(fault.Invalid, "shrink_thresholds must be true or false, not %q", text)
			}
			s.thresholds = threshold.Scale(shrunk)
			return nil
		},
	},
	timeoutSetting,
	{
		"threads", "The number of workers that all queries share",
		func(e *Engine, _ *settings) types.Value { return types.BigIntOf(int64(e.options.Workers)) },
		nil,
	},
	{
		"TimeZone", "The time zone in which TIMESTAMPTZ values are read and shown",
		func(_ *Engine, s *settings) types.Value { return types.VarcharOf(s.zone.String()) },
		func(_ *Engine, s *settings, text string) (err error) {
			s.zone, err = civil.LoadLocation(text)
			return err
		},
	},
}

// answerSettings are those that decide what a query returns, and not only how.
var answerSettings = []string{"schema", "TimeZone"}

// changedSettings returns the settings that are not the default, as text.
func (e *Engine) changedSettings(s *settings) map[string]string {
	changed, defaults := map[string]string{}, e.defaultSettings()
	for _, setting := range knownSettings {
		if value := setting.get(e, s); setting.set != nil && !value.Identical(setting.get(e, &defaults)) {
			changed[setting.name] = value.String()
		}
	}
	return changed
}

func findSetting(name string) (*setting, error) {
	var names []string
	for i := range knownSettings {
		if strings.EqualFold(knownSettings[i].name, name) {
			return &knownSettings[i], nil
		}
		names = append(names, knownSettings[i].name)
	}
	return nil, fault.New(fault.NotFound, "there is no setting %q%s", name, fault.DidYouMean(name, names))
}

// Set changes a setting, as SET does.
func (s *Session) Set(ctx context.Context, name, text string) error {
	setting, err := findSetting(name)
	if err != nil {
		return err
	}
	if setting.set == nil {
		return fault.New(fault.Denied, "%s holds for the whole server, so a session cannot change it", setting.name)
	}
	if setting.name == "schema" {
		text, err = s.findSchema(ctx, text)
		if err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := s.settings
	if err := setting.set(s.engine, &changed, text); err != nil {
		return err
	}
	if !setting.get(s.engine, &changed).Identical(setting.get(s.engine, &s.settings)) {
		if err := s.MayKeep("set "+setting.name, slices.Contains(answerSettings, setting.name)); err != nil {
			return err
		}
	}
	s.settings = changed
	s.hasSettings = len(s.engine.changedSettings(&changed)) > 0
	return nil
}

// findSchema returns the name of a schema as the lake spells it.
func (s *Session) findSchema(ctx context.Context, name string) (string, error) {
	if strings.EqualFold(name, catalog.DefaultSchema) || strings.EqualFold(name, s.engine.defaultSchema()) {
		return s.engine.defaultSchema(), nil
	}
	schemas, err := s.Schemas(ctx)
	if err != nil {
		return "", err
	}
	at := slices.IndexFunc(schemas, func(schema string) bool { return strings.EqualFold(schema, name) })
	if at < 0 {
		return "", fault.New(fault.NotFound, "there is no schema %q%s", name, fault.DidYouMean(name, schemas))
	}
	return schemas[at], nil
}

// Reset gives a setting its default, as RESET does.
func (s *Session) Reset(ctx context.Context, name string) error {
	setting, err := findSetting(name)
	if err != nil {
		return err
	}
	defaults := s.engine.defaultSettings()
	return s.Set(ctx, name, fmt.Sprint(setting.get(s.engine, &defaults)))
}

// Settings returns the value of every setting.
func (s *Session) Settings() map[string]types.Value {
	s.mu.Lock()
	defer s.mu.Unlock()
	values := map[string]types.Value{}
	for _, setting := range knownSettings {
		values[setting.name] = setting.get(s.engine, &s.settings)
	}
	return values
}

// Zone returns the session's time zone.
func (s *Session) Zone() *time.Location {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings.zone
}

var timeoutSetting = setting{
	"statement_timeout", "How long a statement may take, such as '30s', or 0 for any time",
	func(_ *Engine, s *settings) types.Value { return types.VarcharOf(s.timeout.String()) },
	func(e *Engine, s *settings, text string) (err error) {
		s.timeout, err = parseTimeout(text)
		if err != nil || s.timeout < 0 {
			return fault.New(fault.Invalid,
				"statement_timeout must be a time such as '500ms', '30s' or '5min', "+
					"or a number of milliseconds, not %q", text)
		}
		if most := e.options.StatementTimeout; most > 0 && (s.timeout == 0 || s.timeout > most) {
			return fault.New(fault.Denied, "a session can only shorten the server's --statement-timeout of %s", most)
		}
		return nil
	},
}

// parseTimeout takes what Go does, and what PostgreSQL's setting of the same name does.
func parseTimeout(text string) (time.Duration, error) {
	text = strings.NewReplacer(" ", "", "min", "m").Replace(strings.ToLower(text))
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "ms"
	}
	return time.ParseDuration(text)
}
