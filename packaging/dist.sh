#!/bin/sh
# Builds an archive for each target, a Debian package for each Linux one, and their
# checksums. The same commit gives the same bytes.
#
#   packaging/dist.sh                 every target, into dist/
#   packaging/dist.sh linux-arm64     only that one
#
# DIST names another folder, and VERSION another version than git's.
set -eu
umask 022

root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${DIST:=$root/dist}"
DIST=$(cd "$DIST" && pwd)
cd "$root"

all="linux-amd64 linux-arm64 darwin-arm64 darwin-amd64"
targets=${*:-$all}
for target in $targets; do
	case " $all " in
	*" $target "*) ;;
	*) echo "dist.sh: unknown target $target; use some of: $all" >&2 && exit 2 ;;
	esac
	case $target in linux-*)
		command -v dpkg-deb >/dev/null || { echo "dist.sh: $target needs dpkg-deb; install dpkg" >&2 && exit 1; } ;;
	esac
done

# A tag names a release. Any other commit sorts before all releases, by its time.
: "${VERSION:=$(git describe --tags --exact-match 2>/dev/null ||
	TZ=UTC git log -1 --date=format-local:%Y%m%d%H%M%S --format=0.0.0+%cd.%h)}"
VERSION=${VERSION#v}
case $VERSION in
'' | [!0-9]* | *[!0-9A-Za-z.+-]*) echo "dist.sh: '$VERSION' is no version; set VERSION to one like 1.2.0" >&2 && exit 2 ;;
esac
: "${SOURCE_DATE_EPOCH:=$(git log -1 --format=%ct 2>/dev/null || date +%s)}"
export SOURCE_DATE_EPOCH

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
trap 'exit 1' HUP INT TERM

build() {
	[ -e "$stage/bin/$1" ] || CGO_ENABLED=0 GOOS=${1%-*} GOARCH=${1#*-} \
		go build -trimpath -ldflags "-s -w -X github.com/drover-sched/drover/cli.release=$VERSION" -o "$stage/bin/$1" ./cmd/drover
}

manual() {
	mkdir -p "$1"
	for file in README.md CHANGELOG.md LICENSE docs examples; do
		[ ! -e "$file" ] || cp -R "$file" "$1"
	done
}

archive() {
	name=drover-$VERSION-$1
	manual "$stage/$name"
	cp "$stage/bin/$1" "$stage/$name/drover"
	cp -R "$stage/completions" "$stage/$name"
	case $1 in linux-*) cp -R packaging/systemd "$stage/$name" ;; esac
	tar -C "$stage" --sort=name --owner=0 --group=0 --numeric-owner --mode=go=rX --mtime="@$SOURCE_DATE_EPOCH" \
		--use-compress-program='gzip -n' -cf "$DIST/$name.tar.gz" "$name"
	echo "$DIST/$name.tar.gz"
}

debian() {
	tree=$stage/deb-$1
	version=$(echo "$VERSION" | tr - '~') # so that 1.0.0-rc1 comes before 1.0.0
	install -D "$stage/bin/linux-$1" "$tree/usr/bin/drover"
	install -Dm644 -t "$tree/usr/lib/systemd/system" packaging/systemd/*.service
	install -Dm644 "$stage/completions/drover.bash" "$tree/usr/share/bash-completion/completions/drover"
	install -Dm644 "$stage/completions/drover.zsh" "$tree/usr/share/zsh/vendor-completions/_drover"
	install -Dm644 "$stage/completions/drover.fish" "$tree/usr/share/fish/vendor_completions.d/drover.fish"
	manual "$tree/usr/share/doc/drover"
	size=$(du -sk --apparent-size "$tree" | cut -f1)
	install -D -t "$tree/DEBIAN" packaging/debian/postinst packaging/debian/prerm packaging/debian/postrm
	sed "s/@VERSION@/$version/; s/@ARCH@/$1/; s/@SIZE@/$size/" packaging/debian/control >"$tree/DEBIAN/control"
	dpkg-deb --root-owner-group -Zgzip -z6 --build "$tree" "$DIST/drover_${version}_$1.deb" >/dev/null
	echo "$DIST/drover_${version}_$1.deb"
}

host=$(go env GOHOSTOS)-$(go env GOHOSTARCH)
build "$host"
mkdir "$stage/completions"
for shell in bash zsh fish; do
	"$stage/bin/$host" completion "$shell" >"$stage/completions/drover.$shell"
done

for target in $targets; do
	build "$target"
	archive "$target"
	case $target in linux-*) debian "${target#*-}" ;; esac
done
cd "$DIST"
sha256sum drover[-_]* >SHA256SUMS
