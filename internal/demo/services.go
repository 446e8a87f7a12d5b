package demo

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/spillway-console/spillway/gate"
)

const ms = time.Millisecond

// What the services ask of their databases.
var (
	readCart    = query{"SELECT * FROM carts WHERE id = ?", 8 * ms}
	insertOrder = query{"INSERT INTO orders VALUES (?)", 12 * ms}

	readStock   = query{"SELECT units FROM stock WHERE product = ?", 30 * ms}
	loadProduct = query{"SELECT * FROM products WHERE id = ?", 15 * ms}
	// A process that does little but collect garbage reads its rows slowly.
	crawlProduct = query{loadProduct.sql, 1500 * ms}
	searchIndex  = query{"SELECT id FROM product_words WHERE word = ?", 45 * ms}
	searchScan   = query{"SELECT * FROM products ORDER BY price LIMIT 50 OFFSET ?", 900 * ms}

	writeLedger   = query{"INSERT INTO ledger VALUES (?)", 25 * ms}
	readPoints    = query{"SELECT sum(points) FROM loyalty WHERE customer = ?", 15 * ms}
	scanPoints    = query{readPoints.sql, 3 * time.Second}
	findDuplicate = query{"SELECT 1 FROM ledger WHERE event = ? FOR UPDATE", 350 * ms}
	settleDay     = query{"UPDATE ledger SET settled = true WHERE day = ?", 40 * ms}
	settleMonth   = query{"UPDATE ledger SET settled = true WHERE month = ?", 2 * time.Second}
)

// ask runs queries on a worker thread.
func (in *instance) ask(r *http.Request, queries ...query) error {
	return in.work(r.Context(), func(t *task) error { return t.run(queries...) })
}

// fromMemory serves what needs no thread. As long as something works, a gate keeps its own breaker closed.
func fromMemory(*http.Request) error { return nil }

func (f *shop) runEdge(in *instance) {
	catalog, checkout := in.dependsOn(f.catalog), in.dependsOn(f.checkout)
	in.handle("GET /{$}", fromMemory)
	in.handle("GET /products/{id}", catalog.pass)
	in.handle("GET /search", catalog.pass)
	in.handle("GET /search/page/{n}", catalog.pass)
	in.handle("GET /cart", checkout.pass)
	in.handle("POST /orders", checkout.pass)
}

func anyProduct() string { return fmt.Sprint("/products/", rand.N(products)) }

func (f *shop) runCheckout(in *instance) {
	catalog, payments := in.dependsOn(f.catalog), in.dependsOn(f.payments)
	in.handle("GET /cart", func(r *http.Request) error {
		if err := catalog.call(r, http.MethodGet, anyProduct()); err != nil {
			in.note(r.Context(), slog.LevelWarn, "showing the prices last seen: "+err.Error())
		}
		return in.ask(r, readCart)
	})
	in.handle("POST /orders", func(r *http.Request) error {
		if err := catalog.call(r, http.MethodGet, anyProduct()); err != nil {
			return err
		}
		if err := payments.call(r, http.MethodPost, "/charges"); err != nil {
			return err
		}
		return in.ask(r, insertOrder)
	})
}

func (f *shop) runPayments(in *instance) {
	// Loyalty points are the part of a payment that can wait.
	book := func(r *http.Request) error {
		queries := []query{writeLedger}
		if r.URL.Query().Has("redelivery") {
			queries = append(queries, findDuplicate)
		}
		switch {
		case gate.Degraded(r.Context()):
		case f.indexLost.Load():
			queries = append(queries, scanPoints)
		default:
			queries = append(queries, readPoints)
		}
		return in.ask(r, queries...)
	}
	in.handle("POST /charges", book)
	in.handle("POST /webhooks", book)
	in.handle("GET /rates", fromMemory)
	// A settlement is only queued, so neither the gate nor its sender learns what it costs.
	in.handle("POST /settlements/{period}", func(r *http.Request) error {
		settle := map[string]query{"day": settleDay, "month": settleMonth}[r.PathValue("period")]
		_, err := in.submit(r.Context(), func(t *task) error { return t.run(settle) })
		return err
	})
}

func (f *shop) runCatalog(in *instance) {
	in.handle("GET /search", func(r *http.Request) error { return in.ask(r, searchIndex) })
	in.handle("GET /search/page/{n}", func(r *http.Request) error { return in.ask(r, searchScan) })
	in.handle("GET /products/{id}", func(r *http.Request) error {
		product, _ := strconv.Atoi(r.PathValue("id"))
		found := in.process.Load().look(product%products, f.catalog.backend.offered.Load(), f.killsOnOOM.Load())
		if found.exhausted {
			in.note(r.Context(), slog.LevelError, "out of memory: the heap is full after a collection")
		}
		if found.hit {
			in.hits.Add(1)
			if found.thrashing {
				return nil // with the stock as last seen
			}
			return in.ask(r, readStock)
		}
		if in.misses.Add(1); found.thrashing {
			in.note(r.Context(), slog.LevelWarn, "cache miss, and no memory to keep the product: it has been thrashing since its cold start")
			return in.ask(r, crawlProduct)
		}
		return in.ask(r, loadProduct, readStock)
	})
}
