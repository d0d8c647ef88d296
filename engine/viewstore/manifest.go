package viewstore

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"chevron/catalog"
	"chevron/fault"
)

const (
	formatVersion  = 1
	rootFolder     = "_chevron/materialized.v1"
	rowsFolder     = rootFolder + "/rows"
	manifestSuffix = ".json"
	identityBytes  = len(catalog.Identity{})
)

// The package comment specifies these types.
type (
	envelope struct {
		Format   int             `json:"format"`
		Checksum string          `json:"checksum"`
		Content  json.RawMessage `json:"content"`
	}
	manifest struct {
		Schema      string               `json:"schema"`
		View        string               `json:"view"`
		Fingerprint string               `json:"fingerprint"`
		Folder      string               `json:"folder"`
		Refreshed   time.Time            `json:"refreshed"`
		Tables      []listedTable        `json:"tables"`
		Segments    []listedSegment      `json:"segments,omitempty"`
		Empty       []listedBox          `json:"empty,omitempty"`
		Summary     []file               `json:"summary,omitempty"`
		FutileRows  int64                `json:"futile_rows,omitempty"`
		Retired     map[string]time.Time `json:"retired,omitempty"`
	}
	listedTable struct {
		Schema string `json:"schema"`
		Table  string `json:"table"`
		Parts  []byte `json:"parts"`
	}
	listedSegment struct {
		Boxes      []listedBox `json:"boxes"`
		Files      []file      `json:"files"`
		Summarized bool        `json:"summarized,omitempty"`
		Shuffled   bool        `json:"shuffled,omitempty"`
	}
	listedBox [][]int
	file      struct {
		Name     string `json:"name"`
		Bytes    int64  `json:"bytes"`
		Rows     int64  `json:"rows"`
		Checksum string `json:"checksum"`
	}
)

func checksumText(sum xxh3.Uint128) string {
	bytes := sum.Bytes()
	return hex.EncodeToString(bytes[:])
}

func checksumOf(text string) string { return checksumText(xxh3.HashString128(text)) }

func manifestPath(view catalog.Name) string {
	key := sha256.Sum256([]byte(strings.ToLower(view.Schema + "\x00" + view.Table)))
	return rootFolder + "/" + hex.EncodeToString(key[:16]) + manifestSuffix
}

func (m *manifest) name() catalog.Name { return catalog.Name{Schema: m.Schema, Table: m.View} }

func (m *manifest) folder() string { return rowsFolder + "/" + m.Folder }

// files returns all that the manifest lists.
func (m *manifest) files() []file {
	files := slices.Clone(m.Summary)
	for _, segment := range m.Segments {
		files = append(files, segment.Files...)
	}
	return files
}

func rowsIn(files []file) (rows int64) {
	for _, f := range files {
		rows += f.Rows
	}
	return rows
}

func (m *manifest) encode() ([]byte, error) {
	content, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	return json.Marshal(envelope{formatVersion, checksumOf(string(content)), content})
}

func decodeManifest(text []byte) (*manifest, error) {
	var outer envelope
	if err := json.Unmarshal(text, &outer); err != nil {
		return nil, damaged("its manifest is not JSON")
	}
	if outer.Format != formatVersion {
		return nil, damaged("its manifest is in another format")
	}
	m := new(manifest)
	if outer.Checksum != checksumOf(string(outer.Content)) || json.Unmarshal(outer.Content, m) != nil {
		return nil, damaged("its manifest does not match its checksum")
	}
	if !m.isWellFormed() {
		return nil, damaged("its manifest is malformed")
	}
	return m, nil
}

func damaged(cause string) error { return fault.New(fault.Corrupt, "%s", cause) }

// plainName matches a name that stays within its folder.
var plainName = regexp.MustCompile(`^\w[\w.-]*$`)

func (m *manifest) isWellFormed() bool {
	boxes := slices.Clone(m.Empty)
	for _, segment := range m.Segments {
		if len(segment.Boxes) == 0 || len(segment.Files) == 0 {
			return false
		}
		boxes = append(boxes, segment.Boxes...)
	}
	return plainName.MatchString(m.Folder) && len(m.Tables) > 0 &&
		!slices.ContainsFunc(m.Tables, func(t listedTable) bool { return len(t.Parts)%identityBytes != 0 }) &&
		!slices.ContainsFunc(boxes, func(b listedBox) bool { return !m.holds(b) }) &&
		!slices.ContainsFunc(m.files(), func(f file) bool { return !plainName.MatchString(f.Name) })
}

// holds reports whether a box has rising ranges of the parts of each table.
func (m *manifest) holds(b listedBox) bool {
	if len(b) != len(m.Tables) {
		return false
	}
	for table, ends := range b {
		parts := len(m.Tables[table].Parts) / identityBytes
		if len(ends)%2 != 0 || !slices.IsSorted(ends) || len(ends) > 0 && (ends[0] < 0 || ends[len(ends)-1] > parts) {
			return false
		}
	}
	return true
}
