package flightsvc

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/metadata"

	"chevron/engine"
	"chevron/fault"
)

// The headers with which a call asks for partitions; see docs/partitions.md.
const (
	// PartitionsHeader takes the place of the setting "partitions" for one call.
	PartitionsHeader = "chevron-partitions"
	ReplicasHeader   = "chevron-replicas"
	PartialHeader    = "chevron-partial"
	SnapshotHeader   = "chevron-snapshot"
	StatisticsHeader = "chevron-statistics"
)

// splitOptions is what a call asks for. The most partitions are zero if it asks for none.
type splitOptions struct {
	engine.SplitOptions
	// expires is for the tickets and the snapshot of the answer. They outlast no snapshot that the call has shown, or a
	// user could go on renewing the rows that a view once had.
	expires time.Time
}

func (c caller) splitOptions(ctx context.Context) (o splitOptions, _ error) {
	var errs [5]error
	o.Most, o.expires = c.Partitions(), time.Now().Add(c.service.TicketLifetime)
	if text := header(ctx, PartitionsHeader); text != "" {
		o.Most, errs[0] = engine.ParsePartitions(text)
	}
	o.Replicas, errs[1] = replicasIn(ctx)
	o.Merges, errs[2] = flagIn(ctx, PartialHeader)
	o.Describes, errs[3] = flagIn(ctx, StatisticsHeader)
	errs[4] = c.addSnapshots(ctx, &o)
	if o.Most == 0 && (o.Replicas > 0 || o.Merges || o.Describes || o.Snapshots != nil) {
		o.Most = max(o.Replicas, 1)
	}
	return o, cmp.Or(errs[:]...)
}

func replicasIn(ctx context.Context) (int, error) {
	text := header(ctx, ReplicasHeader)
	count, err := strconv.Atoi(text)
	if text != "" && (err != nil || count < 1 || count > engine.MaxPartitions) {
		return 0, fault.New(fault.Invalid,
			"the header %s must be a whole number from 1 to %d, not %q", ReplicasHeader, engine.MaxPartitions, text)
	}
	return count, nil
}

func flagIn(ctx context.Context, name string) (bool, error) {
	text := header(ctx, name)
	isSet, err := strconv.ParseBool(cmp.Or(text, "false"))
	if err != nil {
		return false, fault.New(fault.Invalid, "the header %s must be true or false, not %q", name, text)
	}
	return isSet, nil
}

func (c caller) addSnapshots(ctx context.Context, o *splitOptions) error {
	tokens := strings.Join(metadata.ValueFromIncomingContext(ctx, SnapshotHeader), ",")
	for token := range strings.FieldsFuncSeq(tokens, func(r rune) bool { return r == ',' || r == ' ' }) {
		encrypted, err := base64.RawURLEncoding.DecodeString(token)
		if err != nil || !snapshotToken.marks(encrypted) {
			return fault.New(fault.Invalid,
				"the header %s must have the snapshots of earlier answers, with commas between", SnapshotHeader)
		}
		snapshot, err := redeem[engine.Snapshot](c, snapshotToken, "snapshot", encrypted)
		if errors.Is(err, errTicketExpired) {
			err = fault.New(fault.Changed, "the snapshot is older than --ticket-lifetime; ask for a new one")
		}
		if err != nil {
			return err
		}
		o.Snapshots = append(o.Snapshots, snapshot.Content)
		if snapshot.Expires.Before(o.expires) {
			o.expires = snapshot.Expires
		}
	}
	return nil
}
