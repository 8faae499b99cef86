package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/hashicorp/raft"
)

// Server is one keeper of the journal.
type Server struct {
	ID string
	// Address is the HOST:PORT of its journal.
	Address string
}

// Leader returns the id of the leader as far as this server knows, or "".
func (j *Journal) Leader() string {
	_, id := j.raft.LeaderWithID()
	return string(id)
}

// Servers lists the servers in the order in which they were added. It is empty
// on a server that has not been added yet.
func (j *Journal) Servers() []Server {
	var servers []Server
	for _, server := range j.raft.GetConfiguration().Configuration().Servers {
		servers = append(servers, Server{ID: string(server.ID), Address: string(server.Address)})
	}
	return servers
}

func (j *Journal) alone() bool {
	servers := j.Servers()
	return len(servers) == 1 && servers[0].ID == string(j.id)
}

// AddServer adds a server whose journal is open and empty, or records the new
// address of a known one. It blocks until the change is committed. On any server
// but the leader it returns ErrDeposed.
func (j *Journal) AddServer(ctx context.Context, server Server) error {
	return j.changeServers(ctx, func() error {
		if err := j.vet(server); err != nil {
			return fmt.Errorf("add server %s: %w", server.ID, err)
		}
		return j.raft.AddVoter(raft.ServerID(server.ID), raft.ServerAddress(server.Address), 0, 0).Error()
	})
}

// RemoveServer stops counting a server that is gone for good towards the quorum.
// It blocks and fails as AddServer does.
func (j *Journal) RemoveServer(ctx context.Context, id string) error {
	return j.changeServers(ctx, func() error { return j.raft.RemoveServer(raft.ServerID(id), 0, 0).Error() })
}

// vet makes sure that a server can do its part. A second server that never
// answers would cost the first its quorum, and with it the means to undo that.
func (j *Journal) vet(server Server) error {
	// A pre-vote for term 0 changes nothing, and the answer tells who is there.
	ask := raft.RequestPreVoteRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(j.id)}}
	var answer raft.RequestPreVoteResponse
	var err error
	for range idleConnections + 1 { // those kept from before the server restarted fail once each
		err = j.transport.RequestPreVote(raft.ServerID(server.ID), raft.ServerAddress(server.Address), &ask, &answer)
		if err == nil || os.IsTimeout(err) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("no journal answers at %s (%w); check the address that it advertises", server.Address, err)
	}
	if string(answer.ID) != server.ID {
		return fmt.Errorf("the server at %s is %q; check the address that it advertises", server.Address, answer.ID)
	}
	if answer.Term > 0 && !slices.ContainsFunc(j.Servers(), func(known Server) bool { return known.ID == server.ID }) {
		return errors.New("it has a journal of its own; start it with an empty directory")
	}
	return nil
}

// updateOwnAddress records where a leader listens, which a restart may have changed.
func (j *Journal) updateOwnAddress() {
	address := j.transport.LocalAddr()
	if slices.Contains(j.Servers(), Server{ID: string(j.id), Address: string(address)}) {
		return
	}
	if err := j.changeServers(j.life, func() error { return j.raft.AddVoter(j.id, address, 0, 0).Error() }); err != nil {
		j.logger.Debug("this server's new address is not recorded", "error", err)
	}
}

// changeServers waits for change from outside, since raft's futures take no
// context and may never resolve at shutdown.
func (j *Journal) changeServers(ctx context.Context, change func() error) error {
	if j.leading() == 0 {
		return ErrDeposed
	}
	outcome := make(chan error, 1)
	go func() { outcome <- change() }()
	select {
	case err := <-outcome:
		if errors.Is(err, raft.ErrNotLeader) || errors.Is(err, raft.ErrLeadershipLost) {
			return ErrDeposed
		}
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-j.life.Done():
		return j.Err()
	}
}
