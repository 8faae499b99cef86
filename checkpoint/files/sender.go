package files

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
)

// Stats describe one pass.
type Stats struct {
	Bytes   int64 // written to the stream
	Entries int   // files, directories and links that were sent or removed
}

// A Sender writes the passes that mirror one directory to one Receiver. It
// holds nothing open between passes, and is not for concurrent use.
type Sender struct {
	dir    string
	keep   Filter
	sent   map[string]*sent
	survey survey
	out    encoder
	stats  Stats
	buf    []byte
	hurry  bool
}

// sent is what the receiver has at one path.
type sent struct {
	kind fs.FileMode
	attrs
	seen uint32 // the latest pass that found it

	target string  // of a link
	size   int64   // of a file
	blocks []block // of a file: those that are not zero, in order
	stamp  stamp   // of a file that need not be read while it has this stamp
}

// NewSender returns a Sender for all of dir.
func NewSender(dir string) *Sender { return NewFilteredSender(dir, nil) }

// NewFilteredSender returns a Sender for the part of dir that keep accepts.
func NewFilteredSender(dir string, keep Filter) *Sender {
	return &Sender{dir: dir, keep: keep, sent: map[string]*sent{}}
}

// Pass writes to w what changed since the previous pass, in large writes. After
// an error every later pass fails too: start again with a new Sender and
// Receiver. Cancelling ctx does not interrupt a write that is blocked.
func (s *Sender) Pass(ctx context.Context, w io.Writer) (Stats, error) {
	if s.out.err != nil {
		return Stats{}, s.out.err
	}
	s.stats = Stats{}
	s.out.err = s.pass(ctx, w)
	return s.stats, s.out.err
}

// Hurry makes the passes from now on skip what only speeds up later ones. It is
// for the last, during which a task is paused.
func (s *Sender) Hurry() { s.hurry = true }

func (s *Sender) pass(ctx context.Context, w io.Writer) error {
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	entries, err := walk(ctx, nil, entry{root: root, name: "."}, s.keep)
	if err != nil {
		return err
	}
	if !s.hurry && s.worthSurveying(entries) {
		s.survey = takeSurvey(s.dir)
	}
	return s.send(ctx, w, entries)
}

func (s *Sender) worthSurveying(entries []entry) bool {
	var toRead int64
	for _, e := range entries {
		if e.info.Mode().IsRegular() && !s.sent[e.path].current(e) {
			toRead += openCostBytes + e.info.Size()
		}
	}
	return toRead > laterSurveyBytes || s.out.pass == 0 && toRead > firstSurveyBytes
}

// current reports whether the file e is known to be as it was sent.
func (old *sent) current(e entry) bool {
	return old != nil && old.stamp == stampOf(e.info)
}

func (s *Sender) send(ctx context.Context, w io.Writer, entries []entry) error {
	s.out.begin(w)
	defer func() { s.stats.Bytes = s.out.written }()
	s.sendRemovals(entries)
	for _, e := range entries {
		var err error
		switch old := s.sent[e.path]; {
		case e.info.IsDir():
			s.sendDir(e, old)
		case !e.info.Mode().IsRegular():
			err = s.sendSymlink(e, old)
		case !old.current(e):
			err = s.sendFile(ctx, e, old)
		}
		if err != nil {
			return err
		}
	}
	return s.out.end()
}

// sendRemovals removes what is gone or has become another kind of thing.
func (s *Sender) sendRemovals(entries []entry) {
	for _, e := range entries {
		if old := s.sent[e.path]; old != nil && old.kind == e.info.Mode().Type() {
			old.seen = s.out.pass
		}
	}
	var gone []string
	for path, old := range s.sent {
		if old.seen != s.out.pass {
			gone = append(gone, path)
		}
	}
	slices.Sort(gone)
	for _, path := range slices.Backward(gone) { // contents before their directory
		s.out.record(opRemove).text(path)
		delete(s.sent, path)
		s.stats.Entries++
	}
}

func (s *Sender) sendDir(e entry, old *sent) {
	if now := attrsOf(e.info); old == nil || old.attrs != now {
		s.out.record(opDir).text(e.path).attrs(now)
		s.sent[e.path] = &sent{kind: fs.ModeDir, attrs: now, seen: s.out.pass}
		s.stats.Entries++
	}
}

func (s *Sender) sendSymlink(e entry, old *sent) error {
	target, err := e.root.Readlink(e.name)
	if err != nil {
		return e.unlessChanged(err)
	}
	if len(target) > maxPath {
		return fmt.Errorf("link %q is longer than %d bytes; shorten it", e.path, maxPath)
	}
	if now := attrsOf(e.info); old == nil || old.attrs != now || old.target != target {
		s.out.record(opSymlink).text(e.path).text(target).number(now.mtime)
		s.sent[e.path] = &sent{kind: fs.ModeSymlink, attrs: now, seen: s.out.pass, target: target}
		s.stats.Entries++
	}
	return nil
}
