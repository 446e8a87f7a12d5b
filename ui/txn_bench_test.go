package ui

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/spillway-console/spillway/internal/txn"
)

func manyRecords(n int) []txn.Record {
	records := make([]txn.Record, n)
	for i := range records {
		message := fmt.Sprintf("timed out after %dms waiting for a connection", i)
		records[i] = txn.Record{
			Time: time.Unix(1e9, int64(i)*1e6), Service: fmt.Sprint("service-", i%12), Level: "ERROR", Message: message,
			Text: fmt.Sprintf(`{"time":"2001-09-09T01:46:40Z","level":"ERROR","msg":%q,"service":"payments","request_id":"req-%d"}`, message, i),
		}
	}
	return records
}

func BenchmarkMaskingAFullDigest(b *testing.B) {
	var all []txn.Transaction
	for _, r := range manyRecords(1500) {
		all = append(all, txn.Transaction{Kind: txn.Failed, Record: r})
	}
	for b.Loop() {
		forScreen(txn.Digest{Transactions: slices.Clone(all)})
	}
}

// This is how long a key may wait while records stream in.
func BenchmarkAddingToAFullWaterfall(b *testing.B) {
	m := newModel(b.Context(), duringIncident())
	page, rows := newWaterfall(m.world, "req-1"), recordRows(manyRecords(mostRecords), "req-1")
	for b.Loop() {
		page.take(news{whole: &txn.Result{ID: "req-1"}}, rows)
		page.draw(160, 40)
	}
}
