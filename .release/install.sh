#!/bin/sh
# Installs skillstow @VERSION@ on Linux or macOS. It writes one file, and edits no shell profile.
#
#   SKILLSTOW_INSTALL_DIR    The folder for the program. The default is ~/.local/bin.
#   SKILLSTOW_DOWNLOAD_URL   A mirror of the release. Its archive must have the checksum below.
set -eu

version='@VERSION@'
checksums='@CHECKSUMS@'

fail() {
    printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
    exit 2
}

has() {
    command -v "$1" >/dev/null 2>&1
}

# Prints this machine's Rust target.
target() {
    case $(uname -m) in
    x86_64 | amd64) processor=x86_64 ;;
    aarch64 | arm64) processor=aarch64 ;;
    *) fail "there is no archive for the processor $(uname -m)" 'build skillstow with cargo' ;;
    esac
    case $(uname -s) in
    Darwin) echo "$processor-apple-darwin" ;;
    Linux)
        getconf GNU_LIBC_VERSION >/dev/null 2>&1 || fail 'the archive for Linux needs glibc' 'build skillstow with cargo'
        echo "$processor-unknown-linux-gnu"
        ;;
    *) fail "this script is not for $(uname -s)" "on Windows, unpack the release's zip file" ;;
    esac
}

# Fetches the URL $1 into the file $2.
download() {
    if has curl; then
        curl --fail --silent --show-error --location --output "$2" "$1"
    elif has wget; then
        wget -q -O "$2" "$1"
    else
        fail 'neither curl nor wget is installed' 'install one of them'
    fi
}

sha256() {
    if has sha256sum; then
        sha256sum <"$1"
    elif has shasum; then
        shasum -a 256 <"$1"
    else
        fail 'the download cannot be checked without sha256sum or shasum' 'install one of them'
    fi
}

main() {
    folder=${SKILLSTOW_INSTALL_DIR:-$HOME/.local/bin}
    name=skillstow-$version-$(target)
    url=${SKILLSTOW_DOWNLOAD_URL:-@DOWNLOAD_URL@}/$name.tar.gz
    expected=$(echo "$checksums" | grep -F "$name.tar.gz") ||
        fail "this release has no $name.tar.gz" 'build skillstow with cargo'

    # The download goes beside the program, so that one rename replaces an older version.
    { mkdir -p "$folder" && scratch=$(mktemp -d "$folder/.skillstow-install.XXXXXX"); } ||
        fail "cannot write in $folder" 'set SKILLSTOW_INSTALL_DIR to a folder of yours'
    trap 'rm -rf "$scratch"' EXIT
    trap 'exit 130' HUP INT TERM

    download "$url" "$scratch/archive" || fail "cannot download $url" 'check the connection, and try again'
    found=$(sha256 "$scratch/archive")
    [ "${found%% *}" = "${expected%% *}" ] ||
        fail "$url is not the file that was released, so nothing was installed" 'try again, or from another network'
    tar -xzf "$scratch/archive" -C "$scratch" "$name/skillstow"
    mv -f "$scratch/$name/skillstow" "$folder/"

    echo "Installed skillstow $version in $folder"
    case :$PATH: in
    *:"$folder":*) ;;
    *) echo "That folder is not on PATH. Add this to your shell's profile: export PATH=\"$folder:\$PATH\"" ;;
    esac
}

# Nothing runs unless the whole script has arrived.
main
