#!/usr/bin/env bash
# One daemon with TLS, two teams and an auditor. Run it in an empty folder, with seedwelld and
# seedwell on the PATH. It listens on loopback only, and stops the daemon at the end.
set -euo pipefail
umask 077
unset SEEDWELL_URL SEEDWELL_TOKEN

# The administrator's part. A real cluster has its host name here, and its own authority.
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 -subj /CN=seedwell \
    -addext subjectAltName=IP:127.0.0.1 -out daemon.crt -keyout daemon.key 2>openssl.log
seedwelld --state state --listen 127.0.0.1:0 --tls-cert daemon.crt --tls-key daemon.key &
daemon=$!
trap 'kill "$daemon" && wait "$daemon"' EXIT
until [[ -s state/url ]]; do kill -0 "$daemon" && sleep 0.05 || exit; done

seedwell token create --state state astro-lead --rights admin --prefix astro. >astro-lead.token
seedwell token create --state state astro-jobs --rights draw --prefix astro. >astro-jobs.token
seedwell token create --state state bio-jobs --rights draw --prefix bio. >bio-jobs.token
seedwell token create --state state auditor --rights read >auditor.token

# as WHO ARGUMENT... runs a command with the three variables that a user would export.
as() {
    echo "$1\$ seedwell ${*:2}"
    SEEDWELL_URL=$(cat state/url) SEEDWELL_TOKEN=$(cat "$1.token") SEEDWELL_CA_FILE=daemon.crt \
        seedwell "${@:2}" 2>&1
}

refused() {
    if as "$@"; then echo "that should have been refused" && exit 1; fi
}

as astro-lead create astro.nbody
as astro-jobs grant astro.nbody --increment 4000 --key run-1
as bio-jobs plan bio.folding --items 100 --out folding.plan

refused astro-jobs seed astro.nbody --seed 1
refused bio-jobs grant astro.nbody --increment 4
refused bio-jobs show astro.nbody
refused astro-lead status bio.folding
refused auditor grant astro.nbody --increment 4

as auditor log --prefix astro.

seedwell token revoke --state state astro-jobs
refused astro-jobs grant astro.nbody --increment 4
