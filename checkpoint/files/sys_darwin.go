package files

import (
	"errors"
	"os"
	"syscall"
)

func changeTime(st *syscall.Stat_t) int64 { return st.Ctimespec.Nano() }

func punchHole(*os.File, int64, int64) error { return errors.ErrUnsupported }

// takeSurvey vouches for nothing, so every pass reads every file.
func takeSurvey(string) survey { return survey{} }
