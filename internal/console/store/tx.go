package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"slices"
)

// A Refusal is a request that the rules don't allow, in words for whoever made it.
type Refusal struct {
	Why   Why
	Words string
}

func (r *Refusal) Error() string { return r.Words }

// Why is the kind of a refusal.
type Why int

// The kinds of refusal.
const (
	Invalid   Why = iota
	Stranger      // no credential that holds
	Forbidden     // a credential that does not reach so far
	NotFound
	Overtaken // by another request
)

func refuse(why Why, format string, values ...any) error {
	return &Refusal{why, fmt.Sprintf(format, values...)}
}

// A tx is a transaction that keeps its first error. After that each statement does
// nothing and finds nothing, and all is rolled back.
type tx struct {
	ctx      context.Context
	sql      *sql.Tx
	now      int64
	prepared map[string]*sql.Stmt
	err      error
}

type args = []any

func (s *Store) change(ctx context.Context, do func(*tx)) error {
	return s.transact(ctx, s.writer, nil, do)
}

// view sees the database at one instant.
func (s *Store) view(ctx context.Context, do func(*tx)) error {
	return s.transact(ctx, s.reader, &sql.TxOptions{ReadOnly: true}, do)
}

func (s *Store) transact(ctx context.Context, db *sql.DB, options *sql.TxOptions, do func(*tx)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// Each is short, and one that is cancelled midway would cost its connection.
	ctx = context.WithoutCancel(ctx)
	begun, err := db.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer begun.Rollback() //nolint:errcheck // it does nothing after the commit
	t := &tx{ctx: ctx, sql: begun, now: s.Now().UnixMilli(), prepared: map[string]*sql.Stmt{}}
	do(t)
	if t.err != nil {
		return t.err
	}
	return begun.Commit()
}

func (t *tx) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

func (t *tx) refuse(why Why, format string, values ...any) { t.fail(refuse(why, format, values...)) }

// exec reports whether a row was changed.
func (t *tx) exec(statement string, values ...any) (changed bool) {
	if t.err != nil {
		return false
	}
	result, err := t.sql.ExecContext(t.ctx, statement, values...)
	return t.changed(result, err)
}

// execOften is exec for a statement that is worth preparing once.
func (t *tx) execOften(statement string, values ...any) (changed bool) {
	prepared := t.prepare(statement)
	return prepared != nil && t.changed(prepared.ExecContext(t.ctx, values...))
}

// prepare returns nil once the transaction has failed.
func (t *tx) prepare(statement string) *sql.Stmt {
	if t.err == nil && t.prepared[statement] == nil {
		t.prepared[statement], t.err = t.sql.PrepareContext(t.ctx, statement)
	}
	if t.err != nil {
		return nil
	}
	return t.prepared[statement]
}

func (t *tx) changed(result sql.Result, err error) bool {
	if err != nil {
		t.fail(err)
		return false
	}
	count, err := result.RowsAffected()
	t.fail(err)
	return count > 0
}

// get reads the first row, if there is one.
func (t *tx) get(query string, values args, into ...any) (found bool) {
	if t.err != nil {
		return false
	}
	err := t.sql.QueryRowContext(t.ctx, query, values...).Scan(into...)
	if !errors.Is(err, sql.ErrNoRows) {
		t.fail(err)
	}
	return err == nil
}

// each reads row after row into the fields that columns names.
func each[T any](t *tx, columns func(*T) args, query string, values ...any) iter.Seq[T] {
	return func(yield func(T) bool) {
		if t.err != nil {
			return
		}
		rows, err := t.sql.QueryContext(t.ctx, query, values...)
		if err != nil {
			t.fail(err)
			return
		}
		defer rows.Close()
		for rows.Next() {
			var row T
			t.fail(rows.Scan(columns(&row)...))
			if t.err != nil || !yield(row) {
				return
			}
		}
		t.fail(rows.Err())
	}
}

func list[T any](t *tx, columns func(*T) args, query string, values ...any) []T {
	return slices.Collect(each(t, columns, query, values...))
}

// alone is the columns of a list of single values.
func alone[T any](value *T) args { return args{value} }
