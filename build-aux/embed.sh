#!/bin/sh
# Prints a C source that holds the named files: see compiler/base/embedded.h.
set -e
echo '#include "base/embedded.h"'
n=0
for file; do
    echo "static const unsigned char text${n}[] = {"
    od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo '0};'
    n=$((n + 1))
done
echo 'const struct bm_embedded_file bm_embedded_files[] = {'
n=0
for file; do
    echo "{\"$file\", text$n},"
    n=$((n + 1))
done
echo '{0, 0}};'
