# Installers shared by the CI steps. Each does nothing when its work is already done.

tools_dir="${OFFHAND_TOOLS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/offhand-tools}"

# apt_install PACKAGE...
apt_install() {
    dpkg -s "$@" >/dev/null 2>&1 && return
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >/dev/null
}

# conda_env NAME SPEC...: prints the folder of a conda-forge environment.
conda_env() {
    local prefix="$tools_dir/$1"
    shift
    if [ ! -e "$prefix/.complete" ]; then
        rm -rf "$prefix"
        micromamba create -q -y -p "$prefix" -c conda-forge "$@" >&2 || return
        touch "$prefix/.complete"
    fi
    echo "$prefix"
}
