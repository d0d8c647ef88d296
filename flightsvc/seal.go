package flightsvc

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sync/atomic"

	"chevron/fault"
)

// purpose is what a sealed value is good for. It is the value's first byte, and one that no SQL text starts with.
type purpose byte

const (
	resultTicket purpose = iota + 1
	metadataTicket
	statementHandle
	sessionReference
	loginToken
	partitionTicket
	snapshotToken
)

// sealer signs what clients hold for the server, so that it can be neither
// forged, nor used for another purpose, nor used by another user.
type sealer struct {
	// keys has the key that signs, and then those that it has replaced, whose signatures are still accepted.
	keys *atomic.Pointer[[]signingKey]
	// first is the key that the server started with, for what must not change while it runs.
	first signingKey
}

// maxKeys is far more than are replaced while a client holds a ticket or a reference.
const maxKeys = 16

type signingKey struct {
	secret []byte
	// id is the same for two servers if their key is, and tells nothing of that.
	id randomID
}

func newSigningKey(secret []byte) signingKey {
	key := signingKey{secret: secret}
	key.id = randomID(key.signature(nil, ""))
	return key
}

func newSealer(secret []byte) sealer {
	if len(secret) == 0 {
		secret = []byte(rand.Text())
	}
	s := sealer{keys: new(atomic.Pointer[[]signingKey]), first: newSigningKey(secret)}
	s.keys.Store(&[]signingKey{s.first})
	return s
}

func (s sealer) current() signingKey { return (*s.keys.Load())[0] }

// rotate signs with another key from now on, unless it is given none. Calls do not overlap.
func (s sealer) rotate(secret []byte) {
	if len(secret) == 0 || bytes.Equal(secret, s.current().secret) {
		return
	}
	keys := append([]signingKey{newSigningKey(secret)}, *s.keys.Load()...)
	keys = keys[:min(len(keys), maxKeys)]
	s.keys.Store(&keys)
}

func (k signingKey) signature(message []byte, user string) []byte {
	mac := hmac.New(sha256.New, k.secret)
	mac.Write(append(binary.AppendUvarint(nil, uint64(len(user))), user...))
	mac.Write(message)
	return mac.Sum(nil)
}

func (s sealer) seal(p purpose, user string, content []byte) []byte {
	message := slices.Concat([]byte{byte(p)}, content)
	return append(message, s.current().signature(message, user)...)
}

// cipherFor returns the cipher for one purpose and user. Its key is the signature of a message that is never sealed.
func (k signingKey) cipherFor(p purpose, user string) cipher.AEAD {
	block, _ := aes.NewCipher(k.signature([]byte{0, byte(p)}, user)) // only a key of another length fails
	aead, _ := cipher.NewGCMWithRandomNonce(block)                   // only another cipher fails
	return aead
}

// encrypt is [sealer.seal] for content that the client must not read either.
func (s sealer) encrypt(p purpose, user string, content []byte) []byte {
	return s.current().cipherFor(p, user).Seal([]byte{byte(p)}, nil, content, nil)
}

// decrypt takes a value that its purpose marks.
func (s sealer) decrypt(p purpose, user string, encrypted []byte) (content []byte, ok bool) {
	for _, key := range *s.keys.Load() {
		if content, err := key.cipherFor(p, user).Open(nil, nil, encrypted[1:], nil); err == nil {
			return content, true
		}
	}
	return nil, false
}

func (p purpose) marks(value []byte) bool { return bytes.HasPrefix(value, []byte{byte(p)}) }

var errNotIssued = fault.New(fault.Denied,
	"the ticket or handle was not issued to this user by this server; "+
		"if the server was restarted, run the statement again")

func (s sealer) open(p purpose, user string, sealed []byte) ([]byte, error) {
	for _, key := range *s.keys.Load() {
		if key.hasSealed(p, user, sealed) {
			return unverified(sealed), nil
		}
	}
	return nil, errNotIssued
}

func (k signingKey) hasSealed(p purpose, user string, sealed []byte) bool {
	end := len(sealed) - sha256.Size
	return end >= 1 && p.marks(sealed) && hmac.Equal(sealed[end:], k.signature(sealed[:end], user))
}

// unverified returns the content of a sealed value, whoever sealed it, or nil if it is too short to have any.
func unverified(sealed []byte) []byte {
	if len(sealed) <= sha256.Size {
		return nil
	}
	return sealed[1 : len(sealed)-sha256.Size]
}
