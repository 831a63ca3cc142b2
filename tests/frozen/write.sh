#!/bin/sh
# Writes DIR with one of everything that the `skillstow` on PATH stores. Add it with `git add --force`.
set -eu
output=$(realpath -m "${1:?usage: write.sh DIR}")
examples=$(realpath "$(dirname "$0")/../../docs/examples")

# Homes and receipts hold absolute paths. The tests replace this one with their own.
root=/tmp/skillstow-frozen
mkdir "$root"
trap 'rm -rf "$root"' EXIT
cd "$root"
export HOME="$root/user" SKILLSTOW_HOME="$root/home"
run() { skillstow --quiet --yes "$@"; }

cp -r "$examples" source
mkdir -p source/banner suite
cat >source/banner/SKILL.md <<'END'
---
name: banner
description: Adds a banner to the notes. Use when the notes lack one.
---
```nc:append to:notes.txt
A banner.
```
END
printf '[[case]]\nprompt = "Say yes"\ncheck = [{ contains = "yes" }]\n' >suite/suite.toml

run add ./source --all --to ./agent
run category add writing --description 'Prose for people'
run classify commit-message release-notes --category writing
run record edit sql-review --capability sql --notes 'Für Datenbanken' --complements commit-message
run set create prose --category writing --state approved
run target add ./routed --mode router
run assign prose --to ./routed --sync
run eval suite add commit-message ./suite
run eval run commit-message --runner-command 'echo yes' --repeat 1 --unconfined
run key rotate

echo 'Name the ticket.' >>agent/commit-message/SKILL.md
run capture commit-message --sync
echo 'A rejected line.' >>source/release-notes/SKILL.md
echo 'A line that waits.' >>source/sql-review/SKILL.md
run update
run reject release-notes --reason 'Not ours'

mkdir project
(
    cd project
    echo 'Notes.' >notes.txt
    cp -r "$examples/sql-review" own-review
    run add ./own-review --project --to codex
    run add ../source --skill banner --project --to codex
    run recipe apply banner
)

run pool checkout ./pool
run bundle export catalog.bundle
# The last operation holds a rescued edit.
echo 'A discarded edit.' >>agent/sql-review/SKILL.md
run sync --force

mkdir answers
for command in list log 'log --operations' status 'set list' 'category list' 'source list' 'signer list' \
    'overlay list' 'eval suite list' review 'show commit-message' 'show sql-review' 'recipe status'; do
    # shellcheck disable=SC2086
    (cd project && skillstow $command --json) >"answers/$(echo "$command" | tr ' ' _).json"
done

# Caches are no format, and a private key is nothing to publish.
rm -rf home/cache home/keys suite user
find . -path '*/.skillstow/*' \( -name 'stat-cache-*' -o -name clock \) -delete
cp -r "$root" "$output"
