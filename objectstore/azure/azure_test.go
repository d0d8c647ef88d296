package azure

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"chevron/fault"
	"chevron/objectstore"
	"chevron/objectstore/cloud"
)

// setEnvironment leaves Azure no settings but these.
func setEnvironment(t *testing.T, settings ...string) {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "AZURE_") {
			t.Setenv(name, "")
		}
	}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv("AZURE_STORAGE_"+name, value)
	}
}

// registryWith returns a registry under some settings, for a test that makes no request.
func registryWith(t *testing.T, settings ...string) *objectstore.Registry {
	setEnvironment(t, settings...)
	return objectstore.NewRegistry(Scheme(Options{Anonymous: true}))
}

func TestAContainerHasOneSpelling(t *testing.T) {
	registry := registryWith(t, "ACCOUNT=own")
	for want, spellings := range map[string][]string{
		"abfss://lake@own.dfs.core.windows.net/t/a@b.c": {
			"az://lake/t/a@b.c", "AZURE://lake/t/a@b.c/", "abfs://lake@own/t/a@b.c",
			"wasbs://lake@OWN.blob.core.windows.net/t/a@b.c", "az://own.blob.core.windows.net/lake/t/a@b.c",
		},
		"abfss://lake@other.dfs.core.chinacloudapi.cn": {"wasb://lake@other.blob.core.chinacloudapi.cn/"},
		"abfss://lake@example.invalid/t":               {"az://lake@example.invalid/t"},
	} {
		for _, location := range append(spellings, want) {
			if got := registry.Clean(location); got != want {
				t.Errorf("%q is spelled %q, want %q", location, got, want)
			}
		}
	}
}

func TestTheEndpointOfALocation(t *testing.T) {
	const emulator = "http://127.0.0.1:1/own"
	for _, test := range []struct{ setting, location, endpoint string }{
		{"ACCOUNT_NAME=own", "az://lake", "https://own.blob.core.windows.net"},
		{
			"CONNECTION_STRING=AccountName=own;AccountKey=a2V5==;EndpointSuffix=core.usgovcloudapi.net",
			"az://lake", "https://own.blob.core.usgovcloudapi.net",
		},
		{
			"CONNECTION_STRING=BlobEndpoint=https://own.blob.core.windows.net/;SharedAccessSignature=sig=secret",
			"abfs://lake@own.dfs.core.windows.net", "https://own.blob.core.windows.net",
		},
		{"SERVICE_ENDPOINT=" + emulator, "wasbs://lake@own.blob.core.windows.net", emulator},
		{"SERVICE_ENDPOINT=" + emulator, "az://lake@other", "https://other.blob.core.windows.net"},
		{"ACCOUNT=", "az://lake", ""},
		{"ACCOUNT=own", "abfss://lake@own.dfs.example.invalid", ""},
		{"ACCOUNT=own", "abfss://lake@example.invalid", ""},
		{"ACCOUNT=own", "abfss://own.dfs.core.windows.net", ""},
		{"ACCOUNT=own", "az://lake?comp=list", ""},
	} {
		objects, err := registryWith(t, test.setting).Folder(test.location)
		if test.endpoint == "" {
			if fault.CodeOf(err) != fault.Invalid {
				t.Errorf("%+v: got %v, want a refusal", test, err)
			}
		} else if err != nil || objects.(*cloud.Store).Endpoint() != test.endpoint {
			t.Errorf("%+v: got %v and %v", test, objects, err)
		}
	}
}

func TestAPathThatAzureMightTakeForAnotherIsRefused(t *testing.T) {
	for _, key := range []string{`t/..\secret`, "t/../secret", "./secret", "t/.."} {
		if _, err := new(bucket).blob(key); err == nil {
			t.Errorf("%q is taken", key)
		}
	}
}

func TestOwnKeysAreForTheOwnAccountOnly(t *testing.T) {
	own := account{name: "own", cloud: clouds[0], key: "key", signature: "signature"}
	other, _, err := own.locate("lake@other.dfs.core.windows.net")
	if err != nil || other != (account{name: "other", cloud: clouds[0]}) {
		t.Errorf("got %+v and %v", other, err)
	}
}

func TestASignatureFollowsNoRedirect(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("another host is asked, with the referrer %q", r.Referer())
	}))
	defer other.Close()
	own := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer own.Close()
	setEnvironment(t, "SERVICE_ENDPOINT="+own.URL+"/own", "SAS_TOKEN=sig=secret")
	objects, err := objectstore.NewRegistry(Scheme(Options{})).Folder("az://lake")
	if err != nil {
		t.Fatal(err)
	}
	if err := objects.Check(t.Context()); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestVendedSignaturesExpireWithTheFirst(t *testing.T) {
	got := new(connector).Expiry(objectstore.Properties{
		signatureExpiryProperty + ".a.dfs.core.windows.net": "3000", signatureExpiryProperty + ".b": "2000",
		signatureProperty + ".b": "1000",
	})
	if !got.Equal(time.UnixMilli(2000)) {
		t.Errorf("got %v", got)
	}
}
