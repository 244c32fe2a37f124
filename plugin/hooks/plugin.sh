# The Claude Code plugin's way in:  sh plugin.sh MOMENT, or sh plugin.sh mcp
#
# `brain-inject init` leaves a launcher for each bank among the user's files. Without one,
# this script starts no Python.

# Set `top` to the top of this checkout, and `git` to the folder that its worktrees share.
find_repository() {
    top=$PWD git= main=
    until [ -e "$top/.git" ]; do
        [ -n "$top" ] || return 0
        top=${top%/*}
    done
    git=$top/.git
    [ -f "$git" ] || return 0
    read -r _ git <"$git"
    case $git in /*) ;; *) git=$top/$git ;; esac
    case $git in */worktrees/*) git=${git%/worktrees/*} main=${git%/*} ;; esac
}

# Set `id` to that of the nearest bank in this repository, and `notes` to the nearest with none.
find_bank() {
    bank=$PWD notes=
    while :; do
        below=${bank#"$top"}
        for file in "$bank/.brain/id" ${git:+"$git/brain-inject$below/.id"} ${main:+"$main$below/.brain/id"}; do
            [ -f "$file" ] && read -r id <"$file" && load_launcher && return 0
        done
        [ -d "$bank/.brain/fragments" ] || [ -f "$bank/.brain/format" ] && notes=${notes:-$bank}
        [ -f "$bank/.brain/id" ] || [ "$bank" = "$top" ] && return 1
        bank=${bank%/*}
    done
}

# A repository may bring its own `.brain/id`, so the id is checked, and so is whose it is.
# The daemon checks again, and follows a project that has moved.
load_launcher() {
    case $id in "" | *[!0-9a-f]*) return 1 ;; esac
    for data in \
        "${BRAIN_INJECT_HOME:-${XDG_DATA_HOME:-$HOME/.local/share}/brain-inject}" \
        "${BRAIN_INJECT_HOME:-$HOME/Library/Application Support/brain-inject}"; do
        case $data in "~"/*) data=$HOME/${data#*/} ;; /*) ;; *) continue ;; esac
        if [ -f "$data/launchers/$id" ]; then
            . "$data/launchers/$id"
            [ "$file" != "$bank/.brain/id" ] || [ "$root" -ef "$bank" ] && return 0
            ! { [ -f "$root/.brain/id" ] && read -r there <"$root/.brain/id" && [ "$there" = "$id" ]; }
            return
        fi
    done
    return 1
}

# Tell a teammate how to join, once for each clone.
invite() {
    [ -n "$notes" ] && [ -n "${CLAUDE_PLUGIN_DATA:-}" ] || return 0
    told=$CLAUDE_PLUGIN_DATA/told-$(printf %s "$notes" | cksum | tr ' ' -)
    [ ! -e "$told" ] && mkdir -p "$CLAUDE_PLUGIN_DATA" && touch "$told" || return 0
    printf '{"systemMessage": "brain-inject: %s %s"}\n' \
        "this project has notes for agents, which are not in use." \
        'If you trust them, run `brain-inject init` in the folder that holds .brain.'
}

# Claude Code reports a server that exits as failed, so be one that offers nothing.
offer_nothing() {
    while IFS= read -r request; do
        case $request in
            *'"method":"initialize"'*)
                answer='"result":{"protocolVersion":"2025-06-18","capabilities":{},'
                answer=$answer'"serverInfo":{"name":"brain-inject","version":"0"}}' ;;
            *'"method":"ping"'*) answer='"result":{}' ;;
            *'"id":'*) answer='"error":{"code":-32601,"message":"this project has no bank"}' ;;
            *) continue ;;
        esac
        id=${request#*'"id":'}
        printf '{"jsonrpc":"2.0","id":%s,%s}\n' "${id%%[,\}]*}" "$answer"
    done
}

if cd -P "${CLAUDE_PROJECT_DIR:-.}" && find_repository && find_bank; then
    if [ "$1" = mcp ]; then serve; else hook "$1"; fi
elif [ "$1" = mcp ]; then
    offer_nothing
else
    cat >/dev/null  # Claude Code reports a hook that leaves a large payload unread
    if [ "$1" = start ] && [ "${BRAIN_INJECT_OFF:-0}" = 0 ]; then invite; fi
fi
