package credential

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	secretBytes    = 32
	clusterIDBytes = 8
)

// New makes a new cluster in memory and returns its server key.
func New(servers ...string) *Key {
	cluster := hex.EncodeToString(randomBytes(clusterIDBytes))
	private := ed25519.NewKeyFromSeed(randomBytes(ed25519.SeedSize))
	self := template(cluster, "authority")
	self.IsCA, self.MaxPathLenZero, self.KeyUsage = true, true, x509.KeyUsageCertSign
	self.ExtKeyUsage = nil
	root := &Key{
		Cluster:          cluster,
		Role:             Server,
		Servers:          servers,
		authority:        sign(self, private, self, private),
		authorityPrivate: private,
		gossipSecret:     randomBytes(secretBytes),
		ticketSecret:     randomBytes(secretBytes),
	}
	return root.Derive(Server)
}

// Open returns the server key kept in dir. On the first start it makes the
// cluster and the directory.
func Open(dir string) (*Key, error) {
	path := filepath.Join(dir, Server.FileName())
	if key, err := Load(path, Server); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	// A new authority would lock out every host that holds the old node key.
	if _, err := os.Stat(filepath.Join(dir, Node.FileName())); err == nil {
		return nil, fmt.Errorf("%s is missing although %s is there; restore it from a backup or another server, or use an empty directory for a new cluster",
			path, Node.FileName())
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the server's directory: %w", err)
	}
	if err := createSecret(path, New().Marshal()); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return Load(path, Server)
}

// Publish writes the key files of all three roles into dir, each listing the
// given API addresses. A server calls it once it listens, and again when
// servers join. It panics unless k is a server key.
func (k *Key) Publish(dir string, servers []string) error {
	listed := k.WithServers(servers)
	for _, role := range []Role{Server, Node, User} {
		if err := listed.Derive(role).Save(filepath.Join(dir, role.FileName())); err != nil {
			return err
		}
	}
	return nil
}

// Derive returns the cluster's key for a role. Every server derives the same
// one, every time. It panics unless k is a server key.
func (k *Key) Derive(role Role) *Key {
	k.mustBeServer("issue other keys")
	private := ed25519.NewKeyFromSeed(keyedHash(k.authorityPrivate.Seed(), "key of role "+string(role)))
	derived := &Key{
		Cluster:     k.Cluster,
		Role:        role,
		Servers:     slices.Clone(k.Servers),
		authority:   k.authority,
		certificate: sign(template(k.Cluster, string(role)), private, k.authority, k.authorityPrivate),
		private:     private,
	}
	if role == Server || role == Node {
		derived.gossipSecret = k.gossipSecret
	}
	if role == Server {
		derived.authorityPrivate, derived.ticketSecret = k.authorityPrivate, k.ticketSecret
	}
	return derived
}

// template describes a certificate that is valid at all times. Nothing in it is
// random, and neither is an Ed25519 signature.
func template(cluster, name string) *x509.Certificate {
	return &x509.Certificate{
		SerialNumber:          new(big.Int).SetBytes([]byte(name)),
		Subject:               pkix.Name{Organization: []string{cluster}, CommonName: name},
		DNSNames:              []string{hostName(name)},
		NotBefore:             time.Unix(0, 0),
		NotAfter:              time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC), // "no expiry" in RFC 5280
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true,
	}
}

func sign(subject *x509.Certificate, subjectKey ed25519.PrivateKey, issuer *x509.Certificate, issuerKey ed25519.PrivateKey) *x509.Certificate {
	der, err := x509.CreateCertificate(rand.Reader, subject, issuer, subjectKey.Public(), issuerKey)
	if err != nil {
		panic(fmt.Sprintf("credential: sign a certificate: %v", err))
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		panic(fmt.Sprintf("credential: read back a certificate: %v", err))
	}
	return certificate
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b) // documented never to fail
	return b
}
