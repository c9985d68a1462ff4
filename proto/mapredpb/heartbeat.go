package mapredpb

import (
	"errors"
	"math"

	"google.golang.org/protobuf/proto"
)

const (
	heartbeatPiece = 1 << 20
	maxHeartbeat   = math.MaxInt32 // protobuf's own limit
)

// SendHeartbeat sends a heartbeat as it is, or in pieces if it is over limit bytes.
func SendHeartbeat(beat *Heartbeat, limit int, send func(*Heartbeat) error) error {
	if proto.Size(beat) <= limit {
		return send(beat)
	}
	rest, err := proto.Marshal(beat)
	for err == nil && len(rest) > 0 {
		size := min(len(rest), heartbeatPiece)
		err = send(&Heartbeat{Piece: rest[:size], MorePieces: size < len(rest)})
		rest = rest[size:]
	}
	return err
}

// ReceiveHeartbeat returns the next whole heartbeat.
func ReceiveHeartbeat(receive func() (*Heartbeat, error)) (*Heartbeat, error) {
	var encoded []byte
	for {
		message, err := receive()
		if err != nil || len(message.Piece) == 0 && encoded == nil {
			return message, err
		}
		if len(message.Piece) > maxHeartbeat-len(encoded) {
			return nil, errors.New("a heartbeat is past the limit of 2 GiB")
		}
		encoded = append(encoded, message.Piece...)
		if !message.MorePieces {
			beat := &Heartbeat{}
			return beat, proto.Unmarshal(encoded, beat)
		}
	}
}
