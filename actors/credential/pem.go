package credential

import (
	"crypto/x509"
	"encoding/pem"
	"slices"
)

// hostName is the name in a role's certificate. By it, programs other than drover
// tell a server from a node, wherever it runs.
func hostName(role string) string { return role + ".drover" }

// PEM returns the key's certificate, its private key and the cluster's authority,
// in the form that other TLS clients read.
func (k *Key) PEM() ([]byte, error) {
	private, err := x509.MarshalPKCS8PrivateKey(k.private)
	if err != nil {
		return nil, err
	}
	block := func(kind string, der []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}) }
	return slices.Concat(block("CERTIFICATE", k.certificate.Raw), block("PRIVATE KEY", private), block("CERTIFICATE", k.authority.Raw)), nil
}
