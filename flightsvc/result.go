package flightsvc

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"chevron/engine"
	"chevron/fault"
	"chevron/internal/memory"
	"chevron/types"
	"chevron/vector/arrowconv"
)

// A session's tickets last for resultLifetime. It keeps the newest maxResults, of which
// only the last few that were read stay for a retry.
const (
	resultLifetime = 10 * time.Minute
	maxResults     = 1024
	maxReadResults = 8
)

// result is what a ticket stands for: a planned query, and no rows.
type result struct {
	id      string
	service *service
	query   *engine.Query
	mapping arrowconv.Mapping
	schema  *arrow.Schema
	// timesAsText says that the schema has text where the query has times.
	timesAsText bool
	// The statement is run again for each of laterParameters, and its rows follow the query's.
	statement       *engine.Statement
	laterParameters [][]types.Value

	canceled context.Context
	cancel   context.CancelFunc
	account  *memory.Account
	expires  time.Time
	read     bool // guarded by the service's lock
}

func (c caller) newResult(query *engine.Query) *result {
	r := &result{
		id: rand.Text(), service: c.service, query: query,
		mapping: c.mapping(query.Mapping().Zone), expires: time.Now().Add(resultLifetime),
	}
	r.schema = describe(r.mapping, c.announced(query.Columns))
	r.timesAsText = c.timesAsText && slices.ContainsFunc(query.Columns, hasTimes)
	r.canceled, r.cancel = context.WithCancel(context.Background())
	return r
}

// keep makes a result, which holds about the given bytes, readable by the ticket that it returns.
func (s *session) keep(r *result, bytes int64) ([]byte, error) {
	r.account = s.service.engine.Budget().Open("a planned query")
	if err := r.account.Reserve(bytes); err != nil {
		return nil, err
	}
	s.service.mu.Lock()
	defer s.service.mu.Unlock()
	if s.closed {
		r.account.Close()
		return nil, context.Canceled
	}
	s.addResult(r)
	return s.service.sealer.seal(resultTicket, s.user, []byte(r.id)), nil
}

// addResult forgets older results to make room. The service is locked.
func (s *session) addResult(r *result) {
	surplus, surplusRead := len(s.results)+1-maxResults, -maxReadResults
	for _, old := range s.results {
		if old.read {
			surplusRead++
		}
	}
	s.forgetResults(func(old *result) bool {
		surplus--
		if old.read {
			surplusRead--
		}
		return surplus >= 0 || old.read && surplusRead >= 0 || expired(old.expires)
	})
	s.results = append(s.results, r)
	s.service.results[r.id] = r
}

// forgetResults asks about each result once, oldest first. A stream that is running goes on. The service is locked.
func (s *session) forgetResults(unwanted func(*result) bool) {
	s.results = slices.DeleteFunc(s.results, func(r *result) bool {
		if !unwanted(r) {
			return false
		}
		delete(s.service.results, r.id)
		r.account.Close()
		return true
	})
}

var errTicketExpired = fault.New(fault.NotFound, "the ticket has expired; run the query again")

// findResult returns the result of a ticket, which any session of its user may present.
func (c caller) findResult(ticket []byte) (*result, error) {
	id, err := c.service.sealer.open(resultTicket, c.user, ticket)
	if err != nil {
		return nil, err
	}
	c.service.mu.Lock()
	defer c.service.mu.Unlock()
	r := c.service.results[string(id)]
	if r == nil || expired(r.expires) {
		return nil, errTicketExpired
	}
	return r, nil
}

func (r *result) markRead() {
	r.service.mu.Lock()
	defer r.service.mu.Unlock()
	r.read = true
}

// send streams the schema and the rows.
func (r *result) send(ctx context.Context, out download) error {
	if err := out.sendSchema(r.schema); err != nil {
		return err
	}
	owesDictionaries := hasDictionary(r.schema.Fields())
	return r.run(ctx, func(ctx context.Context, record arrow.RecordBatch) error {
		if r.timesAsText {
			record = withTimesAsText(record, r.query.Columns, r.schema)
			defer record.Release()
		}
		if owesDictionaries {
			owesDictionaries = false
			if err := out.sendDictionaries(record); err != nil {
				return err
			}
		}
		return out.sendRecord(ctx, record)
	})
}

// run streams the rows until they end, the call does, or the result is canceled.
func (r *result) run(ctx context.Context, emit func(context.Context, arrow.RecordBatch) error) error {
	defer r.markRead()
	if r.canceled.Err() != nil {
		return fault.New(fault.Canceled, "the query was canceled")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.canceled, cancel)()
	if err := r.runQuery(ctx, r.query, emit); err != nil {
		return err
	}
	for i, parameters := range r.laterParameters {
		query, err := r.statement.Plan(ctx, parameters...)
		if err != nil {
			return err
		}
		if !slices.Equal(query.Columns, r.query.Columns) {
			return fault.New(fault.Invalid,
				"row %d of the parameters gives columns of other types than the first; "+
					"cast the parameters in the query", i+2)
		}
		if err := r.runQuery(ctx, query, emit); err != nil {
			return err
		}
	}
	return nil
}

// runQuery holds a query to the rights that its user has now, which may be fewer than when it was planned.
func (r *result) runQuery(
	ctx context.Context, query *engine.Query, emit func(context.Context, arrow.RecordBatch) error,
) error {
	if err := callerOf(ctx).CheckRights(query); err != nil {
		return err
	}
	return query.RunAs(ctx, r.mapping, emit)
}
