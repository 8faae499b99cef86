package pages

import "time"

const (
	// fastWriter is the rate in bytes per second above which a writer is not
	// worth a trial of the compressor, which manages about that much on text.
	fastWriter = 1e9
	// trialEvery is the number of frames after which compression that did not
	// pay is tried again, since one part of a state differs from another.
	trialEvery = 16
)

// A meter decides whether to compress, from the speed of the writer so far and
// from what the compressor last achieved.
type meter struct {
	bytes     int64
	writing   time.Duration
	saved     int           // bytes, by the last compression
	cost      time.Duration // of the last compression
	untilNext int           // frames until the next trial
}

func (m *meter) wrote(n int, took time.Duration) {
	m.bytes += int64(n)
	m.writing += took
}

func (m *meter) compressed(saved int, took time.Duration) {
	m.saved, m.cost, m.untilNext = saved, took, trialEvery
}

func (m *meter) shouldCompress() bool {
	if m.writing == 0 {
		return false
	}
	rate := float64(m.bytes) / m.writing.Seconds()
	if rate > fastWriter {
		return false
	}
	m.untilNext--
	return m.untilNext < 0 || float64(m.saved)/rate > m.cost.Seconds()
}
