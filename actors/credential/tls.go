package credential

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
)

// ErrStranger is the cause when a peer belongs to another cluster.
var ErrStranger = errors.New("the peer is not of cluster")

// ListenTLS returns the configuration of a listener that lets in only members
// of this cluster with one of the given roles. In TLS 1.3 a refused dialler
// learns of it at its first read, not from its handshake.
func (k *Key) ListenTLS(peers ...Role) *tls.Config {
	config := k.mutualTLS(peers)
	config.ClientAuth = tls.RequireAnyClientCert // and VerifyConnection judges it
	return config
}

// DialTLS returns the configuration of a dialler that talks only to members of
// this cluster with one of the given roles, at whatever address.
func (k *Key) DialTLS(peers ...Role) *tls.Config {
	config := k.mutualTLS(peers)
	config.InsecureSkipVerify = true // VerifyConnection replaces the check of a host name
	return config
}

func (k *Key) mutualTLS(peers []Role) *tls.Config {
	peers = slices.Clone(peers)
	return &tls.Config{
		MinVersion: tls.VersionTLS13,
		Certificates: []tls.Certificate{{
			Certificate: [][]byte{k.certificate.Raw},
			PrivateKey:  k.private,
			Leaf:        k.certificate,
		}},
		// A handshake is on the path of every move: one cheap key exchange, one
		// certificate each way, nothing after it, and full records from the start.
		CurvePreferences:            []tls.CurveID{tls.X25519},
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 {
				return errors.New("the peer showed no key")
			}
			return k.verify(state.PeerCertificates[0], peers)
		},
	}
}

// verify checks that the cluster's authority itself issued the certificate, for
// one of the given roles.
func (k *Key) verify(certificate *x509.Certificate, roles []Role) error {
	if !slices.Equal(certificate.Subject.Organization, []string{k.Cluster}) || certificate.CheckSignatureFrom(k.authority) != nil {
		return fmt.Errorf("%w %s; check the address, or copy the key file again from the server's directory", ErrStranger, k.Cluster)
	}
	if role := roleIn(certificate); role == "" || !slices.Contains(roles, role) {
		return fmt.Errorf("the peer holds a %s key where a %s key is needed", certificate.Subject.CommonName, either(roles))
	}
	return nil
}

// RoleOf returns the peer's role on a connection made with ListenTLS or DialTLS,
// or "" before the handshake is complete.
func RoleOf(state tls.ConnectionState) Role {
	if !state.HandshakeComplete || len(state.PeerCertificates) == 0 {
		return ""
	}
	return roleIn(state.PeerCertificates[0])
}

func roleIn(certificate *x509.Certificate) Role {
	switch role := Role(certificate.Subject.CommonName); role {
	case Server, Node, User:
		return role
	default:
		return ""
	}
}
