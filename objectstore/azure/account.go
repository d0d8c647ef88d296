package azure

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"chevron/fault"
)

// clouds has the ends of the host names of Azure's storage, the public cloud's first. Credentials go to no other host
// that a location names, since whoever can write a table can put one there.
var clouds = []string{"core.windows.net", "core.usgovcloudapi.net", "core.chinacloudapi.cn"}

// account is a storage account.
type account struct {
	name, cloud string
	// The rest is known only of the user's own. Without a key or a signature, the user's identity is used.
	endpoint, key, signature string
}

// ownAccount returns the account that the environment names, as it does for Azure's own command.
// Its name is "" if there is none.
func ownAccount() account {
	settings := map[string]string{}
	for setting := range strings.SplitSeq(os.Getenv("AZURE_STORAGE_CONNECTION_STRING"), ";") {
		name, value, _ := strings.Cut(strings.TrimSpace(setting), "=")
		settings[strings.ToLower(name)] = value
	}
	get := func(setting string, variables ...string) string {
		value := settings[setting]
		for _, variable := range variables {
			value = cmp.Or(value, os.Getenv("AZURE_STORAGE_"+variable))
		}
		return value
	}
	own := account{
		name:      get("accountname", "ACCOUNT", "ACCOUNT_NAME"),
		cloud:     cmp.Or(get("endpointsuffix"), clouds[0]),
		endpoint:  strings.TrimSuffix(get("blobendpoint", "SERVICE_ENDPOINT"), "/"),
		key:       get("accountkey", "KEY", "ACCOUNT_KEY"),
		signature: get("sharedaccesssignature", "SAS_TOKEN"),
	}
	// A connection string with a signature has only endpoints. That of an emulator has the account as its path.
	if endpoint, err := url.Parse(own.endpoint); err == nil {
		if host := hostPattern.FindStringSubmatch(endpoint.Host); host != nil {
			own.name, own.cloud = cmp.Or(own.name, host[1]), host[2]
		} else if endpoint.Path != "" {
			own.name = cmp.Or(own.name, path.Base(endpoint.Path))
		}
	}
	return own
}

var (
	// An account has one host for blobs and one for Data Lake Storage, which serve the same objects.
	hostPattern      = regexp.MustCompile(`^([a-z0-9]+)\.(?:blob|dfs)\.([a-z0-9.-]+)$`)
	containerPattern = regexp.MustCompile(`^\$?[a-z0-9-]+$`)
)

func (a account) host(service string) string { return a.name + "." + service + "." + a.cloud }

// url returns that of the account's blob service.
func (a account) url() string { return cmp.Or(a.endpoint, "https://"+a.host("blob")) }

// spell is [objectstore.Scheme.Spell], for the user's own account. Its spelling is the one that every engine reads.
//
//	lake/t                              =>  lake@own.dfs.core.windows.net/t
//	lake@acme/t                         =>  lake@acme.dfs.core.windows.net/t
//	lake@acme.blob.core.windows.net/t   =>  lake@acme.dfs.core.windows.net/t
//	acme.blob.core.windows.net/lake/t   =>  lake@acme.dfs.core.windows.net/t
func (a account) spell(location string) string {
	authority, inContainer, _ := strings.Cut(location, "/")
	container, host, hasHost := strings.Cut(authority, "@")
	if !hasHost && strings.Contains(authority, ".") {
		host = authority
		container, inContainer, _ = strings.Cut(inContainer, "/")
	}
	host = strings.ToLower(host)
	named := account{name: cmp.Or(host, a.name), cloud: a.cloud}
	if parts := hostPattern.FindStringSubmatch(host); parts != nil {
		named = account{name: parts[1], cloud: parts[2]}
	}
	if container == "" || named.name == "" || strings.Contains(named.name, ".") {
		return location
	}
	return container + "@" + named.host("dfs") + "/" + inContainer
}

// locate returns the account and the container of a bucket as the user's own account spells it.
func (a account) locate(bucket string) (_ account, container string, _ error) {
	container, host, hasHost := strings.Cut(bucket, "@")
	parts := hostPattern.FindStringSubmatch(host)
	isNamed := containerPattern.MatchString(container)
	switch {
	case isNamed && !hasHost:
		return a, "", fault.New(fault.Invalid, "the storage account of the container %q is not known; "+
			"set AZURE_STORAGE_ACCOUNT, or write abfss://%[1]s@ACCOUNT.dfs.core.windows.net", container)
	case !isNamed || parts == nil || parts[2] != a.cloud && !slices.Contains(clouds, parts[2]):
		return a, "", fault.New(fault.Invalid, "%q is no container of Azure; "+
			"write az://CONTAINER or abfss://CONTAINER@ACCOUNT.dfs.core.windows.net", bucket)
	case parts[1] == a.name && parts[2] == a.cloud:
		return a, container, nil
	}
	return account{name: parts[1], cloud: parts[2]}, container, nil
}
