package fleet

import (
	"cmp"
	"context"
	"fmt"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"
)

func (c *containers) close() error {
	ctx, cancel := uninterrupted(context.Background())
	defer cancel()
	defer c.engine.Close()
	if err := c.remove(ctx, func(home string) bool { return home == c.labels[fleetLabel] }); err != nil {
		return fmt.Errorf("clean up in Docker: %w; the next run tries again", err)
	}
	return nil
}

// remove takes away the containers, networks and images of those of this user's
// fleets that are doomed. It returns the first failure.
func (c *containers) remove(ctx context.Context, doomed func(home string) bool) (failure error) {
	api, ours := c.engine.Client(), client.Filters{}.Add("label", ownerLabel+"="+c.labels[ownerLabel])
	note := func(err error) {
		if !errdefs.IsNotFound(err) {
			failure = cmp.Or(failure, err)
		}
	}
	machines, err := api.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: ours})
	note(err)
	for _, item := range machines.Items {
		if doomed(item.Labels[fleetLabel]) {
			note(c.removeContainer(ctx, item.ID))
		}
	}
	networks, err := api.NetworkList(ctx, client.NetworkListOptions{Filters: ours})
	note(err)
	for _, item := range networks.Items {
		if doomed(item.Labels[fleetLabel]) {
			_, err := api.NetworkRemove(ctx, item.ID, client.NetworkRemoveOptions{})
			note(err)
		}
	}
	images, err := api.ImageList(ctx, client.ImageListOptions{Filters: ours})
	note(err)
	for _, item := range images.Items {
		if doomed(item.Labels[fleetLabel]) {
			_, err := api.ImageRemove(ctx, item.ID, client.ImageRemoveOptions{Force: true, PruneChildren: true})
			note(err)
		}
	}
	return failure
}

func (c *containers) removeContainer(ctx context.Context, id string) error {
	_, err := c.engine.Client().ContainerRemove(ctx, id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
	return err
}
