#!/bin/sh
# On Linux with no Vulkan driver, installs Mesa's. It runs on most GPUs, and on the CPU without one.
set -eu

[ "$(uname)" = Linux ] || exit 0

has_driver() {
    [ -n "${VK_DRIVER_FILES:-}${VK_ICD_FILENAMES:-}" ] && return 0
    for file in /usr/share/vulkan/icd.d/*.json /usr/local/share/vulkan/icd.d/*.json \
        /etc/vulkan/icd.d/*.json; do
        [ -e "$file" ] && return 0
    done
    return 1
}

has_loader() {
    PATH="$PATH:/sbin:/usr/sbin" ldconfig -p 2>/dev/null | grep -q 'libvulkan\.so\.1'
}

if has_driver && has_loader; then
    exit 0
fi

if command -v apt-get >/dev/null; then
    install='apt-get update -qq && apt-get install -y -qq mesa-vulkan-drivers libvulkan1'
elif command -v dnf >/dev/null; then
    install='dnf install -y -q mesa-vulkan-drivers vulkan-loader'
else
    echo "No Vulkan driver was found. Install your distribution's Mesa Vulkan package." >&2
    exit 0
fi

echo "No Vulkan driver was found, so Mesa's is being installed: $install"
[ "$(id -u)" = 0 ] && as_root= || as_root=sudo
# OpenGL may still work, and wgrt says what to install if it does not.
$as_root env DEBIAN_FRONTEND=noninteractive sh -c "$install" >/dev/null ||
    echo "Mesa's Vulkan driver could not be installed." >&2
