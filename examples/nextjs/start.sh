#!/bin/sh
# Starts the site in its container.
set -eu
: "${NEXTAUTH_SECRET:?set NEXTAUTH_SECRET in .env to the output of openssl rand -hex 32}"
# A container cannot see on which address it is published.
export SIGNUP="${SIGNUP:-closed}"
exec node server.js
