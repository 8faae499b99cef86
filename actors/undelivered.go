package actors

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/scheduler"
)

// undelivered is why results stay on their node for good.
type undelivered struct{ error }

// deliverResults sets aside a directory that no attempt could ever deliver, so that
// the task ends and nothing is lost.
func (h *host) deliverResults(ctx context.Context, order scheduler.Order, dir string) error {
	aside, err := filepath.Abs(filepath.Join(h.Dir, "undelivered", order.String()))
	if err != nil {
		return err
	}
	where := fmt.Sprintf("its files are in %s on %s", aside, h.Name)
	if _, err := os.Stat(aside); err == nil { // an earlier agent got this far
		return undelivered{errors.New("its results could not be delivered; " + where)}
	}
	err = h.courier.Results(ctx, order, dir)
	if api.StatusOf(err) != http.StatusRequestEntityTooLarge && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	if failed := errors.Join(os.MkdirAll(filepath.Dir(aside), 0o700), os.Rename(dir, aside)); failed != nil {
		return errors.Join(err, failed)
	}
	return undelivered{fmt.Errorf("%w; %s", err, where)}
}
