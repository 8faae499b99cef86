package wire

import (
	"strings"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/drover-sched/drover/actors/credential"
)

// bareClient speaks remote's protocol without this package's manners.
func bareClient(t *testing.T, key *credential.Key, to *process) remote.RemotingClient {
	t.Helper()
	secure := credentials.NewTLS(key.DialTLS(credential.Server, credential.Node))
	conn := must(grpc.NewClient("passthrough:///"+to.Address(), grpc.WithTransportCredentials(secure), grpc.WithNoProxy()))
	t.Cleanup(func() { _ = conn.Close() })
	return remote.NewRemotingClient(conn)
}

func batchOf(target string, message proto.Message) *remote.MessageBatch {
	return &remote.MessageBatch{
		TypeNames: []string{string(proto.MessageName(message))},
		Targets:   []*actor.PID{actor.NewPID("127.0.0.1:1", target)},
		Envelopes: []*remote.MessageEnvelope{{MessageData: must(proto.Marshal(message))}},
	}
}

func labelled(label, body string) *remote.MessageBatch {
	return batchOf(inletName, &anypb.Any{TypeUrl: label, Value: []byte(body)})
}

// offer sends batches on a new stream, and returns how the stream ended.
func offer(t *testing.T, client remote.RemotingClient, batches ...*remote.MessageBatch) error {
	t.Helper()
	stream, err := client.Receive(t.Context())
	if err != nil {
		return err
	}
	for _, batch := range batches {
		_ = stream.Send(&remote.RemoteMessage{MessageType: &remote.RemoteMessage_MessageBatch{MessageBatch: batch}})
	}
	_ = stream.CloseSend()
	_, err = stream.Recv()
	return err
}

func TestOnlyListedRolesConnect(t *testing.T) {
	node := start(t, nodeKey, "127.0.0.1:0")
	for _, key := range []*credential.Key{nodeKey, serverKey.Derive(credential.User), credential.New()} {
		err := offer(t, bareClient(t, key, node), labelled("drover.v1/note/inbox", `{"seq":1}`))
		if status.Code(err) != codes.Unavailable {
			t.Errorf("%v: got %v", key, err)
		}
	}
	start(t, serverKey, "127.0.0.1:0").tell(t, node.Address(), note{Seq: 2})
	node.expect(t, note{Seq: 2})
}

func TestRemotesOtherPowersAreRefused(t *testing.T) {
	server := start(t, serverKey, "127.0.0.1:0")
	client := bareClient(t, nodeKey, server)
	altered := func(alter func(*remote.MessageBatch, *remote.MessageEnvelope)) *remote.MessageBatch {
		batch := labelled("drover.v1/note/inbox", `{"seq":1}`)
		alter(batch, batch.Envelopes[0])
		return batch
	}
	for name, batch := range map[string]*remote.MessageBatch{
		"spawn":          batchOf("activator", &remote.ActorPidRequest{Name: "a", Kind: "b"}),
		"stop":           batchOf("notes", &actor.Stop{}),
		"poison":         batchOf("notes", &actor.PoisonPill{}),
		"watch":          batchOf(inletName, &actor.Watch{}),
		"terminated":     batchOf(inletName, &actor.Terminated{}),
		"another actor":  batchOf("notes", &anypb.Any{}),
		"empty":          {},
		"decoder panics": labelled("drover.v1/fragile/inbox", `{}`),
		"unknown type":   altered(func(b *remote.MessageBatch, _ *remote.MessageEnvelope) { b.TypeNames[0] = "no.Such" }),
		"type index":     altered(func(_ *remote.MessageBatch, e *remote.MessageEnvelope) { e.TypeId = 9 }),
		"target index":   altered(func(_ *remote.MessageBatch, e *remote.MessageEnvelope) { e.Target = -1 }),
		"sender":         altered(func(_ *remote.MessageBatch, e *remote.MessageEnvelope) { e.Sender = 1 }),
		"serializer":     altered(func(_ *remote.MessageBatch, e *remote.MessageEnvelope) { e.SerializerId = 1 }),
	} {
		if err := offer(t, client, batch); status.Code(err) != codes.PermissionDenied {
			t.Errorf("%s: got %v", name, err)
		}
	}
	garbled := altered(func(_ *remote.MessageBatch, e *remote.MessageEnvelope) { e.MessageData = []byte{0xff} })
	if err := offer(t, client, garbled); status.Code(err) != codes.Unknown {
		t.Errorf("malformed bytes: got %v", err)
	}
	if _, err := client.ListProcesses(t.Context(), &remote.ListProcessesRequest{}); status.Code(err) != codes.Unimplemented {
		t.Errorf("ListProcesses: got %v", err)
	}
	if _, err := client.GetProcessDiagnostics(t.Context(), &remote.GetProcessDiagnosticsRequest{}); status.Code(err) != codes.Unimplemented {
		t.Errorf("GetProcessDiagnostics: got %v", err)
	}
	_ = offer(t, client, labelled("drover.v1/note/inbox", `{"seq":2}`))
	server.expect(t, note{Seq: 2})
}

func TestABadMessageCostsOnlyItself(t *testing.T) {
	server := start(t, serverKey, "127.0.0.1:0")
	_ = offer(t, bareClient(t, nodeKey, server),
		labelled("drover.v2/note/inbox", `{"seq":1}`),
		labelled("drover.v1/order/inbox", `{"seq":1}`),
		labelled("drover.v1/note/notes", `{"seq":1}`), // the actor's own name is not exposed
		labelled("drover.v1/note/inbox", `{"seq":`),
		labelled("drover.v1/note/inbox", `{"seq":2}`),
	)
	server.expect(t, note{Seq: 2})
	if log := server.log.String(); !strings.Contains(log, "drover.v2") {
		t.Errorf("the newer version is not named in %q", log)
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(must(proto.Marshal(pack([][]byte{must(proto.Marshal(&anypb.Any{TypeUrl: "drover.v1/note/inbox"})), nil}))))
	f.Fuzz(func(t *testing.T, data []byte) {
		var frame remote.RemoteMessage
		if proto.Unmarshal(data, &frame) != nil {
			return
		}
		if messages, err := unpack(&frame); err == nil && len(messages) != len(frame.GetMessageBatch().GetEnvelopes()) {
			t.Errorf("%v gives %v", &frame, messages)
		}
	})
}
