#!/bin/sh
# Usage: passwords.sh FOLDER COMMAND...
# Gives each role a random password on the first start, then runs the command with them in its environment.
# Each is in a libpq service file on a volume of its own, so a container can read only the one that it mounts.
set -eu
folder=$1
shift

random() {
    od -An -N24 -tx1 /dev/urandom | tr -d ' \n'
}

password() {
    file=$folder/$1/service.conf
    [ -s "$file" ] || printf '[trialbook]\npassword=%s\n' "$(random)" >"$file"
    sed -n 's/^password=//p' "$file"
}

OWNER_PASSWORD=$(password owner)
API_PASSWORD=$(password api)
# Kept nowhere: the superuser signs in over the container's own socket.
POSTGRES_PASSWORD=$(random)
export OWNER_PASSWORD API_PASSWORD POSTGRES_PASSWORD
exec "$@"
