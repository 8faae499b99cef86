package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/hashicorp/raft"
)

// formatVersion is the version of records and stamps.
const formatVersion = 1

// newerFormatError is the version of something that a later release wrote.
type newerFormatError byte

func (e newerFormatError) Error() string {
	return fmt.Sprintf("it has format version %d and this drover reads version %d; upgrade drover", byte(e), formatVersion)
}

var (
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
	errBadRecord = errors.New("a record fails its checksum")
)

// Every value in the database is a record: a checksum (4 bytes) of the key and
// of all that follows, the format version (1 byte), and the content. bbolt has
// no checksum of its own on data.
const checksumBytes = 4

func seal(key []byte, content ...[]byte) []byte {
	header := []byte{checksumBytes: formatVersion}
	record := bytes.Join(append([][]byte{header}, content...), nil)
	binary.BigEndian.PutUint32(record, checksum(key, record[checksumBytes:]))
	return record
}

// unseal returns the content of a record, without copying it.
func unseal(key, record []byte) ([]byte, error) {
	if len(record) <= checksumBytes || binary.BigEndian.Uint32(record) != checksum(key, record[checksumBytes:]) {
		return nil, errBadRecord
	}
	if version := record[checksumBytes]; version > formatVersion {
		return nil, newerFormatError(version)
	}
	return record[checksumBytes+1:], nil
}

func checksum(key, rest []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, rest)
}

func logKey(index uint64) []byte { return binary.BigEndian.AppendUint64(nil, index) }

// The content of a log record is the term (8 bytes), the type (1), the length of
// the stamp (1), the stamp and the entry.
const logHeaderBytes = 10

func encodeLog(log *raft.Log) (key, record []byte) {
	key = logKey(log.Index)
	header := append(binary.BigEndian.AppendUint64(nil, log.Term), byte(log.Type), byte(len(log.Extensions)))
	return key, seal(key, header, log.Extensions, log.Data)
}

func decodeLog(index uint64, record []byte) (raft.Log, error) {
	content, err := unseal(logKey(index), record)
	if err != nil {
		return raft.Log{}, err
	}
	if len(content) < logHeaderBytes || len(content) < logHeaderBytes+int(content[9]) {
		return raft.Log{}, errBadRecord
	}
	rest := bytes.Clone(content[logHeaderBytes:]) // record is valid only in its transaction
	return raft.Log{
		Index:      index,
		Term:       binary.BigEndian.Uint64(content),
		Type:       raft.LogType(content[8]),
		Extensions: rest[:content[9]],
		Data:       rest[content[9]:],
	}, nil
}
