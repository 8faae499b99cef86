// Package drover holds the files at the project's root that the binary needs
// when it has no checkout beside it.
package drover

import _ "embed"

// Dockerfile builds an image around bin/drover.
//
//go:embed Dockerfile
var Dockerfile []byte
