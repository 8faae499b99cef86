package fleet

import (
	"archive/tar"
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"os"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"

	"github.com/drover-sched/drover"
)

// checkStatic refuses a binary that needs a loader, which an empty image lacks.
func checkStatic(executable string) error {
	binary, err := elf.Open(executable)
	if err != nil {
		return err
	}
	defer binary.Close()
	for _, segment := range binary.Progs {
		if segment.Type == elf.PT_INTERP {
			return fmt.Errorf("%s is dynamically linked and cannot run in an empty container; build or install it with CGO_ENABLED=0, as `make build` does, or use the process fleet", executable)
		}
	}
	return nil
}

// adoptImage makes the machines of a user's image.
func (c *containers) adoptImage(ctx context.Context, name string) error {
	image, err := c.engine.Client().ImageInspect(ctx, name)
	if errdefs.IsNotFound(err) {
		return fmt.Errorf("the Docker engine has no image %s; build or pull it first", name)
	} else if err != nil {
		return err
	}
	c.image = image.ID
	if image.Config != nil {
		c.user = image.Config.User
	}
	return nil
}

// buildImage builds the project's Dockerfile around the running binary.
func (c *containers) buildImage(ctx context.Context, executable string) (string, error) {
	binary, err := os.ReadFile(executable)
	if err != nil {
		return "", err
	}
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	for name, content := range map[string][]byte{"Dockerfile": drover.Dockerfile, "bin/drover": binary} {
		if err := files.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}); err != nil {
			return "", err
		}
		if _, err := files.Write(content); err != nil {
			return "", err
		}
	}
	if err := files.Close(); err != nil {
		return "", err
	}
	return c.engine.BuildImage(ctx, &testcontainers.ContainerRequest{
		Labels: c.labels,
		FromDockerfile: testcontainers.FromDockerfile{
			ContextArchive: bytes.NewReader(archive.Bytes()), Repo: c.name, Tag: "latest",
			// A cached layer would be shared with a fleet that may remove it at any time.
			BuildOptionsModifier: func(options *client.ImageBuildOptions) { options.NoCache = true },
		},
	})
}
