package testbed

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// OpenSearch is a real OpenSearch node, with no security plugin.
type OpenSearch struct {
	t   testing.TB
	URL string
}

// StartOpenSearch returns once the node answers. It runs the java on the PATH
// with the classes beside the opensearch on the PATH, since the launcher starts
// five JVMs, and the node has only the module that serves HTTP.
func StartOpenSearch(t testing.TB) *OpenSearch {
	t.Helper()
	launcher, err := filepath.EvalSymlinks(Need(t, "opensearch"))
	if err != nil {
		t.Fatal(err)
	}
	installed, home := filepath.Dir(filepath.Dir(launcher)), ShortDir(t)
	for to, from := range map[string]string{"lib": "lib", "modules/transport-netty4": "modules/transport-netty4", "config": "config"} {
		if err := os.CopyFS(filepath.Join(home, to), os.DirFS(filepath.Join(installed, from))); err != nil {
			t.Fatal(err)
		}
	}
	for _, dir := range []string{"plugins", "logs", "tmp", "bin"} {
		if err := os.Mkdir(filepath.Join(home, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	address := FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	_, transportPort, _ := net.SplitHostPort(FreeAddress(t))
	command := []string{
		Need(t, "java"), "-Xms256m", "-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djava.security.manager=allow", "-Dlog4j2.disable.jmx=true",
		"-Djava.io.tmpdir=" + home + "/tmp", "-Dopensearch.path.home=" + home, "-Dopensearch.path.conf=" + home + "/config", "-Dopensearch.distribution.type=tar",
		"-cp", home + "/lib/*", "org.opensearch.bootstrap.OpenSearch", "-Ediscovery.type=single-node", "-Enetwork.host=127.0.0.1",
		"-Ehttp.port=" + port, "-Etransport.port=" + transportPort, "-Ecluster.routing.allocation.disk.threshold_enabled=false",
	}
	if os.Geteuid() == 0 {
		command = asNobody(t, home, command)
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = home
	process, s := Start(t, cmd), &OpenSearch{t, "http://" + address}
	Eventually(t, func() error {
		select {
		case <-process.Exited():
			t.Fatal("opensearch has exited")
		default:
		}
		return s.send(http.MethodGet, "/_cluster/health?wait_for_status=yellow", "")
	})
	return s
}

// asNobody is for root, as whom OpenSearch does not run. The JVM is copied, since it may lie in root's own home.
func asNobody(t testing.TB, home string, command []string) []string {
	t.Helper()
	java, err := filepath.EvalSymlinks(command[0])
	if err != nil {
		t.Fatal(err)
	}
	jvm := filepath.Dir(filepath.Dir(java))
	for _, step := range [][]string{
		{"mkdir", home + "/jvm"},
		{"cp", "-RL", jvm + "/bin", jvm + "/conf", jvm + "/lib", home + "/jvm"},
		{"chown", "-R", "65534:65534", home},
	} {
		if out, err := exec.Command(step[0], step[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", step, err, out)
		}
	}
	return append([]string{Need(t, "setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups", home + "/jvm/bin/java"}, command[1:]...)
}

// Add stores documents in an index, and returns once a search finds them.
func (s *OpenSearch) Add(index string, documents ...string) {
	s.t.Helper()
	var body strings.Builder
	for _, document := range documents {
		body.WriteString(`{"index":{}}` + "\n" + document + "\n")
	}
	if err := s.send(http.MethodPost, "/"+index+"/_bulk?refresh=true", body.String()); err != nil {
		s.t.Fatal(err)
	}
}

func (s *OpenSearch) send(method, path, body string) error {
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK || strings.Contains(string(reply), `"errors":true`) {
		return fmt.Errorf("opensearch answered %s: %s", response.Status, reply)
	}
	return err
}
