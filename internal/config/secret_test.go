package config

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
)

func TestATokenFileGivesItsTokenHoweverItWasSaved(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%q", r.Header.Get("Authorization"))
	}))
	defer server.Close()
	path := filepath.Join(t.TempDir(), "token")
	client, err := Source{Scrape: server.URL, TokenFile: path}.Client()
	if err != nil {
		t.Fatal(err)
	}
	for i, saved := range []string{"t%d", "t%d\n", " t%d \r\n\r\n", "\uFEFFt%d\r\n"} {
		if err := os.WriteFile(path, fmt.Appendf(nil, saved, i), 0o600); err != nil {
			t.Fatal(err)
		}
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
		response, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		sent, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if want := fmt.Sprintf(`"Bearer t%d"`, i); string(sent) != want {
			t.Errorf("saved as %q, it sent %s, want %s", saved, sent, want)
		}
	}
}
