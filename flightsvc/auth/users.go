package auth

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/bcrypt"

	"chevron/engine"
)

// anyone names the entry for users whom a JWT or a certificate identifies, and who have none of their own.
const anyone = "*"

// Users is the content of a users file, which is YAML:
//
//	alice:
//	  password: $2a$10$...
//	  tokens: [sha256:...]
//	  tables: [orders, "line*"]
//	  admin: true
//	  temporary_memory: 1GB
//	  temporary_disk: 20GB
type Users struct {
	passwords map[string]string      // hashes by name
	tokens    map[string]string      // names by hash
	rights    map[string]engine.User // by name
}

type userEntry struct {
	Password        string    `yaml:"password"`
	Tokens          []string  `yaml:"tokens"`
	Tables          *[]string `yaml:"tables"`
	Write           []string  `yaml:"write"`
	Admin           bool      `yaml:"admin"`
	TemporaryMemory *size     `yaml:"temporary_memory"`
	TemporaryDisk   *size     `yaml:"temporary_disk"`
}

// size is a number of bytes, written as 512MB or 2GiB.
type size int64

// UnmarshalYAML implements [yaml.Unmarshaler].
func (s *size) UnmarshalYAML(node *yaml.Node) error {
	bytes, err := humanize.ParseBytes(node.Value)
	if err != nil || bytes > math.MaxInt64/2 {
		return fmt.Errorf("line %d: expected a size such as 512MB or 4GiB", node.Line)
	}
	*s = size(bytes)
	return nil
}

var (
	tokenHash = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
	// quotedValue is how the YAML library cites the file, where a secret may have been put by mistake.
	quotedValue = regexp.MustCompile(" ?`[^`]*`")
)

// LoadUsers reads a users file.
func LoadUsers(path string) (*Users, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	decoder := yaml.NewDecoder(file)
	decoder.KnownFields(true)
	var entries map[string]userEntry
	if err := decoder.Decode(&entries); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %s", path, quotedValue.ReplaceAllString(err.Error(), ""))
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s lists no users", path)
	}
	users := &Users{passwords: map[string]string{}, tokens: map[string]string{}, rights: map[string]engine.User{}}
	for name, entry := range entries {
		if err := users.add(name, entry); err != nil {
			return nil, fmt.Errorf("%s: user %q: %w", path, name, err)
		}
	}
	return users, nil
}

// All returns the rights of each entry.
func (u *Users) All() []engine.User { return slices.Collect(maps.Values(u.rights)) }

func (u *Users) add(name string, entry userEntry) error {
	if entry.Tables == nil {
		return errors.New(`tables is missing; list the tables, or write ["*"] for all`)
	}
	u.rights[name] = engine.User{
		Name:   name,
		Tables: engine.Allow(*entry.Tables...),
		Write:  engine.Allow(entry.Write...),
		Admin:  entry.Admin,
		Quota:  engine.Quota{Memory: (*int64)(entry.TemporaryMemory), Disk: (*int64)(entry.TemporaryDisk)},
	}
	if entry.Password != "" {
		if _, err := bcrypt.Cost([]byte(entry.Password)); err != nil {
			return errors.New("password must be a hash from `chevron hash-password`")
		}
		if strings.Contains(name, ":") {
			return errors.New("a name with a colon cannot be sent with a password")
		}
		u.passwords[name] = entry.Password
	}
	for _, hash := range entry.Tokens {
		if !tokenHash.MatchString(hash) {
			return errors.New("each of tokens must be a hash from `chevron new-token`")
		}
		if other, taken := u.tokens[hash]; taken {
			return fmt.Errorf("a token is also listed for %q", other)
		}
		u.tokens[hash] = name
	}
	return nil
}
