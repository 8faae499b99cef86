package api

import (
	"bufio"
	"io"
	"net/http"
	"sync"
)

// bulkBytes is how much of a large body is written at a time. In HTTP/2 each write
// is a frame, which passes through several goroutines at both ends.
const bulkBytes = 256 << 10

var bulkBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, bulkBytes) }}

// inBulk gathers what write puts out into large writes to w.
func inBulk(w io.Writer, write func(io.Writer) error) error {
	buffer := bulkBuffers.Get().(*bufio.Writer)
	buffer.Reset(w)
	defer func() {
		buffer.Reset(nil)
		bulkBuffers.Put(buffer)
	}()
	if err := write(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}

func copyInBulk(w io.Writer, r io.Reader) (copied int64, err error) {
	err = inBulk(w, func(w io.Writer) (err error) {
		copied, err = io.Copy(w, r)
		return err
	})
	return copied, err
}

// bulkAnswer has http.ServeContent copy in bulk.
type bulkAnswer struct{ http.ResponseWriter }

func (a bulkAnswer) ReadFrom(r io.Reader) (int64, error) { return copyInBulk(a.ResponseWriter, r) }
