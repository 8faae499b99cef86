// Package credential makes, stores and checks the keys of a cluster.
//
// A cluster has one authority, made when its first server starts, and three
// roles. The server key holds the authority; the node and user keys derive from
// it. A peer's identity is its cluster and its role, never a host name, so a key
// works at any address. Certificates do not expire and no clock is consulted:
// to withdraw a key, make a new cluster.
package credential

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
)

// Role is what the holder of a key may do.
type Role string

// The roles of a cluster.
const (
	// Server schedules, keeps the journal and issues the other keys.
	Server Role = "server"
	// Node joins and runs tasks. Rented VMs hold this key.
	Node Role = "node"
	// User calls the API.
	User Role = "user"
)

// FileName is the name of the role's key file in a server's directory.
func (r Role) FileName() string { return string(r) + ".key" }

// either words a choice of roles for an error: "node or server".
func either(roles []Role) string {
	names := make([]string, len(roles))
	for i, role := range roles {
		names[i] = string(role)
	}
	return strings.Join(names, " or ")
}

// Key is the content of a key file. Treat it as read-only: it is then safe for
// concurrent use.
type Key struct {
	// Cluster is the cluster's random id.
	Cluster string
	Role    Role
	// Servers holds the API address, HOST:PORT, of each server.
	Servers []string

	authority   *x509.Certificate
	certificate *x509.Certificate
	private     ed25519.PrivateKey

	gossipSecret     []byte             // servers and nodes
	authorityPrivate ed25519.PrivateKey // servers
	ticketSecret     []byte             // servers
}

// String names the key without its secrets, so that it is safe to log.
func (k *Key) String() string { return fmt.Sprintf("%s key of cluster %s", k.Role, k.Cluster) }

// WithServers returns a copy of the key that lists other server addresses.
func (k *Key) WithServers(servers []string) *Key {
	changed := *k
	changed.Servers = slices.Clone(servers)
	return &changed
}

// GossipSecret returns the AES-256 key that encrypts gossip. A user key has none.
func (k *Key) GossipSecret() []byte { return slices.Clone(k.gossipSecret) }

// Ticket returns an unguessable word for subject, the same on every server of
// the cluster. It panics unless k is a server key.
func (k *Key) Ticket(subject string) string {
	k.mustBeServer("make a ticket")
	return base64.RawURLEncoding.EncodeToString(keyedHash(k.ticketSecret, subject))
}

func (k *Key) mustBeServer(action string) {
	if k.Role != Server {
		panic(fmt.Sprintf("credential: a %s key cannot %s", k.Role, action))
	}
}

func keyedHash(secret []byte, text string) []byte {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}
