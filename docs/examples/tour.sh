#!/usr/bin/env bash
# Starts a daemon on a scratch folder and shows it at work. usage: tour.sh BUILD_DIR
set -euo pipefail

build=$(cd "${1:?usage: tour.sh BUILD_DIR}" && pwd)
PATH=$build:$PATH
own_state=${SEEDWELL_STATE:-${XDG_STATE_HOME:-$HOME/.local/state}/seedwell}
scratch=$(mktemp -d)
daemon=
trap '[[ -z $daemon ]] || { kill "$daemon" && wait "$daemon"; }; rm -rf "$scratch"' EXIT
cd "$scratch"
unset SEEDWELL_URL SEEDWELL_TOKEN SEEDWELL_RECEIPTS
export SEEDWELL_STATE=$scratch/state XDG_CACHE_HOME=$scratch/cache

say() {
    printf '\n== %s\n' "$*"
}

show() {
    echo "\$ $*"
    "$@"
}

start_daemon() {
    rm -f state/url
    seedwelld --listen 127.0.0.1:0 2>>daemon.log &
    daemon=$!
    until [[ -s state/url ]]; do
        kill -0 "$daemon" 2>/dev/null || { daemon= && cat daemon.log >&2 && exit 1; }
        sleep 0.02
    done
    echo "seedwelld is listening on $(cat state/url)"
}

# curl_line FOLDER prints a request for a grant from the daemon of that state folder.
curl_line() {
    local format
    # shellcheck disable=SC2016 # the reader's shell is to run these
    format='curl -sS -H @<(sed "s/^/Authorization: Bearer /" %q/admin.token) -d %s "$(cat %q/url)%s"'
    # shellcheck disable=SC2059
    printf "$format\n" "$1" "'{\"increment\": 4}'" "$1" /v1/generators/default/cpu/grants
}

say "A daemon on a new SQLite file, and a generator"
start_daemon
show seedwell create demo

say "Four processes draw from it at once, each under its own key"
draw=(seedwell draw normal --shape "256,1024" --generator demo)
workers=()
for worker in 0 1 2 3; do
    echo "\$ ${draw[*]} --key worker-$worker --out $worker.npy &"
    "${draw[@]}" --key "worker-$worker" --out "$worker.npy" >/dev/null &
    workers+=($!)
done
for worker in "${workers[@]}"; do wait "$worker"; done

say "Their grants: one seed, and offsets that do not overlap"
show seedwell log --generator demo

say "The daemon is killed and started again"
{ kill -KILL "$daemon" && wait "$daemon"; } 2>/dev/null || true
start_daemon

say "The same key gets the same tensor"
show "${draw[@]}" --key worker-2
"${draw[@]}" --key worker-2 --out replay.npy >/dev/null
cmp 2.npy replay.npy
echo "It equals worker 2's file, byte for byte."

say "Any HTTP client can take a grant"
line=$(curl_line state)
echo "\$ $line"
eval "$line"
echo

say "To keep a daemon of your own running"
cat <<END
That one was a scratch copy, and stops now. This one keeps its state in $own_state:

    nohup $(printf %q "$build")/seedwelld >seedwelld.log 2>&1 &

Your commands then find it by themselves:

    $(printf %q "$build")/seedwell draw uniform --shape 8,1024 --generator default --key first
    $(curl_line "$own_state")

To run it as a service, see docs/operations.md.
END
