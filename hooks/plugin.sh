# The Claude Code plugin's way in:  sh plugin.sh MOMENT, or sh plugin.sh mcp
#
# `brain-inject init` leaves a launcher for each bank among the user's files. Without one,
# this script starts no Python.

# Set `bank` to the nearest folder with a bank in this repository, or in a worktree's main checkout.
find_bank() {
    bank=$PWD followed=
    until [ -f "$bank/.brain/id" ]; do
        if [ -f "$bank/.git" ] && [ -z "$followed" ]; then
            read -r _ link <"$bank/.git"
            case $link in
                /*/.git/worktrees/*) ;;
                */.git/worktrees/*) link=$bank/$link ;;
                *) return 1 ;;
            esac
            bank=${link%/.git/worktrees/*}${PWD#"$bank"} followed=yes
        elif [ -e "$bank/.git" ] || [ -z "$bank" ]; then
            return 1
        else
            bank=${bank%/*}
        fi
    done
}

# A repository may bring its own `.brain/id`, so the id is checked, and so is whose it is.
load_launcher() {
    read -r id <"$bank/.brain/id"
    case $id in "" | *[!0-9a-f]*) return 1 ;; esac
    for data in \
        "${BRAIN_INJECT_HOME:-${XDG_DATA_HOME:-$HOME/.local/share}/brain-inject}" \
        "${BRAIN_INJECT_HOME:-$HOME/Library/Application Support/brain-inject}"; do
        case $data in "~"/*) data=$HOME/${data#*/} ;; /*) ;; *) continue ;; esac
        if [ -f "$data/launchers/$id" ]; then
            . "$data/launchers/$id"
            [ "$root" -ef "$bank" ]
            return
        fi
    done
    return 1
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

if cd -P "${CLAUDE_PROJECT_DIR:-.}" && find_bank && load_launcher; then
    if [ "$1" = mcp ]; then serve; else hook "$1"; fi
elif [ "$1" = mcp ]; then
    offer_nothing
else
    cat >/dev/null  # Claude Code reports a hook that leaves a large payload unread
fi
