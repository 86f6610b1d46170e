# Sourced by the scripts beside it: where the stand-ins' toolchains are kept.
PLATFORMS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
PROJECT=$(dirname "$PLATFORMS")
KIT=${XDG_CACHE_HOME:-$HOME/.cache}/wgrt-ci/platforms
DEBIAN=$KIT/debian13
DEBIAN_LIBS=$DEBIAN/usr/lib/x86_64-linux-gnu

# Prints the comment that opens the script.
usage() {
    sed -n '2,/^set /s/^# \?//p' "$PLATFORMS/${0##*/}" >&2
    exit 2
}
