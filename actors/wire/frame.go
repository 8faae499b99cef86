package wire

import (
	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
)

// Every frame is a batch of one type for one target.
const (
	inletName   = "wire"
	wrapperType = "google.protobuf.Any"
)

var errRefused = status.Error(codes.PermissionDenied, "only drover's own messages are accepted")

// pack makes a frame of wrapped messages, each in its protobuf encoding.
func pack(messages [][]byte) *remote.RemoteMessage {
	batch := &remote.MessageBatch{TypeNames: []string{wrapperType}, Targets: []*actor.PID{{Id: inletName}}}
	for _, data := range messages {
		batch.Envelopes = append(batch.Envelopes, &remote.MessageEnvelope{MessageData: data})
	}
	return &remote.RemoteMessage{MessageType: &remote.RemoteMessage_MessageBatch{MessageBatch: batch}}
}

// unpack refuses a frame that asks for anything else that the protocol can express.
func unpack(frame *remote.RemoteMessage) ([]*anypb.Any, error) {
	batch := frame.GetMessageBatch()
	types, targets := batch.GetTypeNames(), batch.GetTargets()
	if len(types) != 1 || types[0] != wrapperType || len(targets) != 1 || targets[0].GetId() != inletName {
		return nil, errRefused
	}
	messages := make([]*anypb.Any, len(batch.GetEnvelopes()))
	for i, e := range batch.GetEnvelopes() {
		if e.GetTypeId() != 0 || e.GetTarget() != 0 || e.GetSender() != 0 || e.GetSerializerId() != 0 ||
			e.GetTargetRequestId() != 0 || e.GetMessageHeader() != nil {
			return nil, errRefused
		}
		messages[i] = &anypb.Any{}
		if err := proto.Unmarshal(e.GetMessageData(), messages[i]); err != nil {
			return nil, err
		}
	}
	return messages, nil
}
