#!/usr/bin/env bash
# Usage: NM=... exports.sh INCLUDE_FOLDER LIBRARY...
# Fails unless the libraries together export exactly the functions that the folder's headers declare.
# A library is a shared object, or a DLL's import library.
set -euo pipefail
export LC_ALL=C

declared=$(cat "$1"/*.h | tr '\n' ' ' | grep -oE 'VIDMM_API [a-z][^(;#]*\(' | grep -oE '\w+\($' | tr -d '(' | sort)
exported=$(
    for library in "${@:2}"; do
        if [[ $library == *.a ]]; then
            "$NM" --defined-only "$library" | sed -n 's/.* __imp_//p'
        else
            "$NM" --defined-only --dynamic "$library" | awk '{ print $NF }'
        fi
    done | sort
)

comm -13 <(echo "$declared") <(echo "$exported") | sed 's/$/ is exported, but no header declares it/'
comm -23 <(echo "$declared") <(echo "$exported") | sed 's/$/ is declared, but not exported/'
[[ $declared == "$exported" ]]
