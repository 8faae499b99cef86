package gossip

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/hashicorp/memberlist"
)

const (
	// Metadata is the version (1 byte) and the boot id.
	metaVersion     = 1
	metaHeaderBytes = 1
	// maxNameBytes keeps metadata under the 512 bytes at which memberlist panics,
	// and a member's news within one packet.
	maxNameBytes = 255
)

// lifeID names one run of a member. The start time, by the member's own clock,
// only decides which of two lives to prefer while both seem alive.
type lifeID struct {
	name    string
	started int64
}

// String returns the life's name in memberlist.
func (id lifeID) String() string { return strconv.FormatInt(id.started, 36) + "@" + id.name }

// life is a copy of what memberlist knows of one run of a member.
type life struct {
	lifeID
	boot    string
	address netip.AddrPort
}

func (l life) member(alive bool) Member {
	return Member{Name: l.name, Boot: l.boot, Alive: alive}
}

func encodeMeta(boot string) []byte { return append([]byte{metaVersion}, boot...) }

func decodeLife(node *memberlist.Node) (life, error) {
	if len(node.Meta) > 0 && node.Meta[0] > metaVersion {
		return life{}, fmt.Errorf("it gossips in version %d and this drover in version %d; upgrade drover", node.Meta[0], metaVersion)
	}
	digits, name, _ := strings.Cut(node.Name, "@")
	started, err := strconv.ParseInt(digits, 36, 64)
	id := lifeID{name, started}
	if err != nil || name == "" || id.String() != node.Name || len(node.Meta) < metaHeaderBytes {
		return life{}, errors.New("malformed name or metadata")
	}
	return life{
		lifeID:  id,
		boot:    string(node.Meta[metaHeaderBytes:]),
		address: addressOf(&net.UDPAddr{IP: node.Addr, Port: int(node.Port)}),
	}, nil
}

// addressOf gives an IPv4 address one form, so that addresses compare.
func addressOf(address *net.UDPAddr) netip.AddrPort {
	return netip.AddrPortFrom(address.AddrPort().Addr().Unmap(), address.AddrPort().Port())
}

// delegate takes memberlist's calls. They come with its lock held, so they
// neither block nor call back.
type delegate struct{ *Gossip }

func (d delegate) NodeMeta(int) []byte { return encodeMeta(d.boot) }

// NotifyAlive keeps out members that cannot be understood.
func (d delegate) NotifyAlive(node *memberlist.Node) error {
	_, err := decodeLife(node)
	return err
}

func (d delegate) NotifyJoin(node *memberlist.Node) {
	if l, err := decodeLife(node); err == nil {
		d.view.alive(l)
	}
}

func (d delegate) NotifyUpdate(node *memberlist.Node) { d.NotifyJoin(node) }

func (d delegate) NotifyLeave(node *memberlist.Node) {
	if l, err := decodeLife(node); err == nil {
		if doubted := d.view.find(l.lifeID); doubted != nil {
			go d.checkDeath(doubted)
		}
	}
}

// Nothing but membership travels by gossip.

func (delegate) NotifyMsg([]byte)                {}
func (delegate) GetBroadcasts(int, int) [][]byte { return nil }
func (delegate) LocalState(bool) []byte          { return nil }
func (delegate) MergeRemoteState([]byte, bool)   {}
