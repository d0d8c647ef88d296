package shell

import (
	"context"
	"encoding/json"
	"errors"
)

// This file lets the other commands use a shell's connection. Their errors have no wrapping of gRPC's.

// Select returns the rows of a query, each decoded as the JSON object of its columns would be.
func Select[Row any](ctx context.Context, s *Shell, query string) (rows []Row, _ error) {
	records, err := s.client.execute(ctx, "SELECT to_json(selected) FROM ("+query+") selected")
	if err != nil {
		return nil, errors.New(messageOf(err))
	}
	defer records.Release()
	for records.Next() {
		objects := records.RecordBatch().Column(0)
		for i := range objects.Len() {
			var row Row
			if err := json.Unmarshal([]byte(objects.ValueStr(i)), &row); err != nil {
				return nil, err
			}
			rows = append(rows, row)
		}
	}
	if err := records.Err(); err != nil {
		return nil, errors.New(messageOf(err))
	}
	return rows, nil
}

// Command runs a statement that returns no rows, and returns its count.
func (s *Shell) Command(ctx context.Context, statement string) (int64, error) {
	count, err := s.client.sql.ExecuteUpdate(s.client.withHeaders(ctx), statement)
	if err != nil {
		return 0, errors.New(messageOf(err))
	}
	return count, nil
}
