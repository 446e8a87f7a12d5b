package sources

import (
	"strings"
	"testing"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/internal/testbed"
)

// Prometheus 2 cannot hold dotted names, so these go through the embedded engine alone.
func TestOpenTelemetryReadsTheSameInAllFourSpellings(t *testing.T) {
	t.Parallel()
	const dotted = `{"http.server.request.duration_seconds_count","http.response.status_code"="200"} 9000+90/s
{"http.server.request.duration_seconds_count","http.response.status_code"="500"} 9000+10/s
{"http.server.request.duration_seconds_sum","http.response.status_code"="200"} 9000+20/s
{"db.client.connection.count","db.client.connection.pool.name"="main","db.client.connection.state"="used"} 4
{"db.client.connection.timeouts_total","db.client.connection.pool.name"="main"} 900+2/s
{"rpc.client.call.duration_seconds_count","server.address"="bank","rpc.response.status_code"="UNAVAILABLE"} 900+5/s
{"resilience.polly.strategy.events_total","pipeline.name"="bank","event.name"="OnCircuitOpened"} 1
`
	bare := strings.NewReplacer("_seconds", "", "_total", "").Replace(dotted)
	known, scrapes := wants{}, []config.Source{}
	for service, text := range map[string]string{"a": dotted, "b": bare, "c": strings.ReplaceAll(dotted, ".", "_"), "d": strings.ReplaceAll(bare, ".", "_")} {
		scrapes = append(scrapes, config.Source{Service: service, Scrape: testbed.StartExporter(t, text).URL})
		known[service] = want{"degraded", figures{fleet.RequestRate: 100, fleet.ErrorRatio: 0.1, fleet.LatencyMean: 0.2}}
		known[service+"/traffic/otel http"] = want{"degraded", nil}
		known[service+"/pool/main"] = want{"degraded", figures{fleet.InUse: 4, fleet.TimeoutRate: 2}}
		known[service+"/dependency/bank"] = want{"critical", figures{fleet.RequestRate: 5, fleet.ErrorRatio: 1}}
		known[service+"/breaker/bank"] = want{"open", nil}
	}
	w := watch(t, envOf(scrapes...))
	testbed.Eventually(t, func() error { return known.checkAll(w.Snapshot()) })
}

func TestLabelsOfARelayOrOfGRPCDoNotNameTheService(t *testing.T) {
	const relayed = `job="collector",service="collector",exported_job="cart",exported_instance=`
	s := read(t, config.Source{Service: "shop", Scrape: saved(t, "metrics", pool(relayed+`"a",pool="db"`, 10, 10, 5)+pool(relayed+`"b",pool="db"`, 0, 10, 0)+
		`grpc_server_processing_duration_seconds_count{service="shop.Cart",statusCode="OK"} 9`)})
	known := wants{
		"cart": {"critical", nil}, "cart/pool/db": {"critical", figures{fleet.InUse: 10, fleet.Limit: 20}},
		"shop": {"unknown", nil}, "shop/traffic/grpc": {"unknown", nil},
	}
	if err := known.checkAll(s); err != nil {
		t.Error(err)
	}
}
