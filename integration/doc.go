// Package integration has only tests. They run the built binary as a user would,
// in processes and, with the tag "docker", in containers.
package integration
