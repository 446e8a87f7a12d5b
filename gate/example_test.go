package gate_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/spillway-console/spillway/gate"
)

func Example() {
	g, err := gate.New(gate.Config{Service: "shop", Critical: []string{"/checkout"}})
	if err != nil {
		log.Fatal(err)
	}
	shop := httptest.NewServer(g.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "class:", gate.ClassOf(r.Context()), "degraded:", gate.Degraded(r.Context()))
	})))
	defer shop.Close()
	admin := httptest.NewServer(g.Admin()) // a port of its own
	defer admin.Close()

	resp, err := http.Get(shop.URL + "/checkout")
	if err != nil {
		panic(err)
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	fmt.Print(string(body))
	// Output: class: critical degraded: false
}

func ExampleGate_Transport() {
	attempts := 0
	stock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if attempts++; attempts == 1 {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer stock.Close()

	g, _ := gate.New(gate.Config{Service: "shop"})
	client := &http.Client{Transport: g.Transport(gate.ClientConfig{Name: "stock"})}
	resp, err := client.Get(stock.URL)
	if err != nil {
		panic(err) // errors.Is(err, gate.ErrRejected) if it was never sent
	}
	defer resp.Body.Close()
	fmt.Println(resp.Status, "after", attempts, "attempts")
	// Output: 200 OK after 2 attempts
}
