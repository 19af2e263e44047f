#!/usr/bin/env bash
# Usage: links.sh PAGE.md...
# Fails unless each relative link and image names a file, and a heading of it if it has an anchor.
set -euo pipefail

# A page with its fenced blocks left blank, so that line numbers hold.
prose() {
    awk '/^ *```/ { in_code = !in_code; $0 = "" } { print in_code ? "" : $0 }' "$1"
}

# The anchors that GitHub gives a page's headings.
anchors() {
    prose "$1" | sed -nE 's/^#+ +//p' | tr '[:upper:]' '[:lower:]' | tr -cd 'a-z0-9 _\n-' | tr ' ' -
}

# LINE:TARGET for each inline link, link definition and HTML image.
links() {
    # shellcheck disable=SC2016  # The backquotes are Markdown's.
    prose "$1" | sed -E 's/`[^`]*`//g' |
        { grep -noE '\]\([^) ]+|^\[[^]]+\]: +[^ ]+|<img [^>]*src="[^"]+' || true; } |
        sed -E 's/^([0-9]+):(\]\(|\[[^]]+\]: +|<img .*src=")/\1:/'
}

status=0
for page; do
    [[ -f $page ]] || { echo "$page: there is no such page" && exit 2; }
    while IFS=: read -r line target; do
        [[ $target != *:* ]] || continue
        file=$page
        [[ $target == \#* ]] || file=$(dirname "$page")/${target%%#*}
        if [[ ! -e $file ]]; then
            echo "$page:$line: $target names no file"
            status=1
        elif [[ $target == *\#* && $file == *.md ]] && ! grep -qxF -- "${target#*#}" <(anchors "$file"); then
            echo "$page:$line: $target names no heading"
            status=1
        fi
    done < <(links "$page")
done
exit "$status"
