package model

import (
	"encoding/binary"
	"hash/crc32"
)

// bedrockChunk wraps an event in one message of AWS's event stream encoding:
// two lengths, their checksum, headers, the payload, and a checksum of it all.
func bedrockChunk(event streamEvent) []byte {
	const stringHeader, framing = 7, 16
	var headers []byte
	for _, header := range [][2]string{{":event-type", "chunk"}, {":content-type", "application/json"}, {":message-type", "event"}} {
		name, value := header[0], header[1]
		headers = append(append(append(headers, byte(len(name))), name...), stringHeader)
		headers = append(binary.BigEndian.AppendUint16(headers, uint16(len(value))), value...)
	}
	payload := encode(struct {
		Bytes []byte `json:"bytes"`
	}{encode(event)})
	checked := func(b []byte) []byte { return binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b)) }
	prelude := binary.BigEndian.AppendUint32(nil, uint32(framing+len(headers)+len(payload)))
	prelude = binary.BigEndian.AppendUint32(prelude, uint32(len(headers)))
	return checked(append(append(checked(prelude), headers...), payload...))
}
