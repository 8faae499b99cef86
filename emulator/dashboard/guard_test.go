package dashboard

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func FuzzGuard(f *testing.F) {
	f.Add("127.0.0.1:80", "http://127.0.0.1:80", "/token/state")
	f.Add("localhost", "", "//token/")
	f.Add("[::1]:80", "null", "/token")
	f.Fuzz(func(t *testing.T, host, origin, path string) {
		page := guard("token", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			if !strings.HasPrefix(path, "/token/") || origin != "" && origin != "http://"+host {
				t.Errorf("%q at %q is let in from %q", path, host, origin)
			}
		}))
		page.ServeHTTP(httptest.NewRecorder(), &http.Request{Method: http.MethodGet, Host: host, URL: &url.URL{Path: path}, Header: http.Header{"Origin": {origin}}})
	})
}
