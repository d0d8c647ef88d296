package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"chevron/engine"
	"chevron/objectstore/diskcache"
)

// cancelGrace is time enough for nearly all work to stop, and leaves some to tell the client within 100 ms.
const cancelGrace = 50 * time.Millisecond

const minMemoryLimit = 16 << 20

// engineFlags is the flags of every command that opens a lake.
type engineFlags struct {
	lakeFlags
	memoryLimit, cacheSize, spillLimit byteSize
	spillDir, statsDir                 string
	diskCache                          string
	diskCacheSize                      byteSize
	// Only a server sets the rest.
	workers               int
	maxRunning, maxQueued uint16
	statementTimeout      time.Duration
}

func (f *engineFlags) register(flags *pflag.FlagSet) {
	flags.Var(&f.memoryLimit, "memory-limit",
		"memory for queries, temporary tables and the cache, such as 4GB (default 70% of the machine or container)")
	flags.Var(&f.cacheSize, "cache-size",
		"the most of it that decoded columns take; 0 turns the cache off (default half)")
	flags.StringVar(&f.diskCache, "disk-cache", "",
		"folder that keeps what is fetched from object stores, across restarts (default none)")
	flags.Var(&f.diskCacheSize, "disk-cache-size", "the most that is kept there (default 10GB)")
	flags.StringVar(&f.spillDir, "spill-dir", "",
		"folder for what does not fit in memory (default the system's temporary folder)")
	flags.Var(&f.spillLimit, "spill-limit", "the most that is put there (default 100GB)")
	flags.StringVar(&f.statsDir, "stats-dir", "",
		"folder of the statistics (default DIR/_chevron, or for a bucket in the user's cache folder)")
	f.lakeFlags.register(flags)
}

func (f *engineFlags) cacheSizeWithin(limit int64) int64 { return f.cacheSize.or(limit / 2) }

// open returns the engine of a lake, and fits the Go runtime to its memory limit.
func (f *engineFlags) open(dirs ...string) (*engine.Engine, error) {
	config, err := f.config(dirs)
	if err != nil {
		return nil, err
	}
	limit := f.memoryLimit.or(defaultMemoryLimit())
	cacheSize := f.cacheSizeWithin(limit)
	switch {
	case limit < minMemoryLimit:
		return nil, fmt.Errorf("--memory-limit is %s, but must be at least %s; write it with a unit, such as 4GB",
			&f.memoryLimit, humanize.IBytes(minMemoryLimit))
	case cacheSize > limit:
		return nil, fmt.Errorf("--cache-size is %s, but is part of the memory limit of %s", &f.cacheSize,
			humanize.Bytes(uint64(limit)))
	case f.diskCacheSize.set && f.diskCache == "":
		return nil, errors.New("--disk-cache-size needs --disk-cache, which names the folder")
	case f.diskCacheSize.or(diskcache.MinSize) < diskcache.MinSize:
		return nil, fmt.Errorf("--disk-cache-size is %s, but must be at least %s; write it with a unit, such as 10GB",
			&f.diskCacheSize, humanize.IBytes(diskcache.MinSize))
	}
	e, err := engine.OpenLake(context.Background(), config, engine.Options{
		MemoryLimit:      limit,
		CacheSize:        cacheSize,
		DiskCacheDir:     f.diskCache,
		DiskCacheSize:    f.diskCacheSize.bytes,
		StatsDir:         cmp.Or(f.statsDir, defaultStatsDir(config)),
		SpillDir:         f.spillDir,
		SpillLimit:       max(f.spillLimit.or(engine.DefaultSpillLimit), 1), // the engine takes 0 for its default
		Workers:          f.workers,
		MaxRunning:       int(f.maxRunning),
		MaxQueued:        int(f.maxQueued),
		StatementTimeout: f.statementTimeout,
		CancelGrace:      cancelGrace,
	})
	if err != nil {
		return nil, err
	}
	e.TuneGarbageCollector()
	return e, nil
}

// byteSize is a flag such as 512MB or 2GiB.
type byteSize struct {
	bytes int64
	set   bool
}

func (s *byteSize) or(otherwise int64) int64 {
	if s.set {
		return s.bytes
	}
	return otherwise
}

func (s *byteSize) Type() string { return "size" }

func (s *byteSize) String() string {
	if !s.set {
		return ""
	}
	return humanize.Bytes(uint64(s.bytes))
}

func (s *byteSize) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes > math.MaxInt64/2 {
		return errors.New("expected a size such as 512MB or 4GiB")
	}
	*s = byteSize{int64(bytes), true}
	return nil
}
