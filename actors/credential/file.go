package credential

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/drover-sched/drover/internal/durable"
)

const (
	fileFormat   = "drover-key"
	fileVersion  = 1
	maxFileBytes = 64 << 10

	copyAgain = "copy it again from the server's directory"
)

// fileHeader is the part of a key file that every version shares.
type fileHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

// keyFile is a key on disk. Certificates are DER and private keys are Ed25519
// seeds, in base64.
type keyFile struct {
	fileHeader
	Cluster          string   `json:"cluster"`
	Role             Role     `json:"role"`
	Servers          []string `json:"servers"`
	Authority        []byte   `json:"authority"`
	Certificate      []byte   `json:"certificate"`
	Private          []byte   `json:"private_key"`
	GossipSecret     []byte   `json:"gossip_secret,omitempty"`
	AuthorityPrivate []byte   `json:"authority_private_key,omitempty"`
	TicketSecret     []byte   `json:"ticket_secret,omitempty"`
}

// Load reads a key file. If roles are given, the key must have one of them.
// The error for a missing file matches fs.ErrNotExist.
func Load(path string, roles ...Role) (*Key, error) {
	data, err := readStart(path, maxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("read key file: %w; a server writes the key files into its directory when it starts", err)
	}
	key, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(roles) > 0 && !slices.Contains(roles, key.Role) {
		return nil, fmt.Errorf("%s is a %s key, but this needs a %s key; use %s from the server's directory",
			path, key.Role, either(roles), roles[0].FileName())
	}
	return key, nil
}

func readStart(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, limit))
}

// Parse reads the content of a key file and checks that its parts belong together.
func Parse(data []byte) (*Key, error) {
	var header fileHeader
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || json.Unmarshal(data, &header) != nil || header.Format != fileFormat || header.Version < 1 {
		return nil, errors.New("not a drover key file, or only part of one; " + copyAgain)
	}
	if header.Version > fileVersion {
		return nil, fmt.Errorf("the key file has version %d and this drover reads version %d; upgrade drover", header.Version, fileVersion)
	}
	key, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("damaged key file (%w); %s", err, copyAgain)
	}
	return key, nil
}

func decode(data []byte) (*Key, error) {
	var file keyFile
	err := json.Unmarshal(data, &file)
	if err != nil {
		return nil, err
	}
	key := &Key{Cluster: file.Cluster, Role: file.Role, Servers: file.Servers}
	for _, server := range key.Servers {
		if _, _, err := net.SplitHostPort(server); err != nil {
			return nil, fmt.Errorf("server %q is not HOST:PORT", server)
		}
	}
	if key.authority, err = x509.ParseCertificate(file.Authority); err != nil {
		return nil, err
	}
	if key.certificate, err = x509.ParseCertificate(file.Certificate); err != nil {
		return nil, err
	}
	if key.verify(key.certificate, []Role{key.Role}) != nil {
		return nil, errors.New("the certificate does not match the cluster and role")
	}
	if key.private, err = privateKeyOf(key.certificate, file.Private); err != nil {
		return nil, err
	}
	if key.Role == User {
		return key, nil
	}
	if key.gossipSecret = file.GossipSecret; len(key.gossipSecret) != secretBytes {
		return nil, errors.New("no gossip secret")
	}
	if key.Role == Node {
		return key, nil
	}
	if key.ticketSecret = file.TicketSecret; len(key.ticketSecret) != secretBytes {
		return nil, errors.New("no ticket secret")
	}
	key.authorityPrivate, err = privateKeyOf(key.authority, file.AuthorityPrivate)
	return key, err
}

func privateKeyOf(certificate *x509.Certificate, seed []byte) (ed25519.PrivateKey, error) {
	if len(seed) == ed25519.SeedSize {
		private := ed25519.NewKeyFromSeed(seed)
		if public, ok := certificate.PublicKey.(ed25519.PublicKey); ok && public.Equal(private.Public()) {
			return private, nil
		}
	}
	return nil, errors.New("a private key does not match its certificate")
}

// Marshal returns the content of the key's file, secrets included.
func (k *Key) Marshal() []byte {
	file := keyFile{
		fileHeader:   fileHeader{Format: fileFormat, Version: fileVersion},
		Cluster:      k.Cluster,
		Role:         k.Role,
		Servers:      append([]string{}, k.Servers...),
		Authority:    k.authority.Raw,
		Certificate:  k.certificate.Raw,
		Private:      k.private.Seed(),
		GossipSecret: k.gossipSecret,
		TicketSecret: k.ticketSecret,
	}
	if k.authorityPrivate != nil {
		file.AuthorityPrivate = k.authorityPrivate.Seed()
	}
	data, err := json.MarshalIndent(file, "", "  ")
	if err != nil {
		panic(fmt.Sprintf("credential: encode a key: %v", err))
	}
	return append(data, '\n')
}

// Save writes the key to path with mode 0600. A reader or a crash sees the old
// file or the new one, never a mixture.
func (k *Key) Save(path string) error { return WriteSecret(path, k.Marshal()) }

// WriteSecret replaces a file with one that only its owner can read.
func WriteSecret(path string, data []byte) error { return writeSecret(path, data, durable.Replace) }

// createSecret is WriteSecret that fails with fs.ErrExist if another process got there first.
func createSecret(path string, data []byte) error { return writeSecret(path, data, durable.Create) }

func writeSecret(path string, data []byte, write func(string, []byte) error) error {
	if err := write(path, data); err != nil {
		return fmt.Errorf("write key file %s: %w", path, err)
	}
	return nil
}
