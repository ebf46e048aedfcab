#!/bin/bash
# What `make reproduce` runs, in the build folder: it remakes rows of the papers' tables.
#
#   ROW="NAME ..."  the rows, or shell patterns for them; without it, they are listed
#   DATA=DIR        holds a folder for each data set: mnist, kmnist, fashion, cifar10, dibco
#   ROWS=DIR        holds the tables, *.rows; by default this script's folder
#
# A table's lines are NAME | THE PAPER'S FIGURE, or - | DATA SET | FROM | OPTIONS, and # starts a
# comment. FROM is a network in examples/, which is trained, or another row, which is rewritten.
# Models are kept in reproduced/, and remade only if their command or its model has changed.
set -euo pipefail

bmcc=${BMCC:-./bmcc}
kept=reproduced
names=()
declare -A paper data from options

fail() {
    echo "reproduce: $*" >&2
    exit 1
}

read_table() {
    local name figure set source rest
    while IFS='|' read -r name figure set source rest; do
        [[ -n $name ]] || continue
        [[ -n $source && ! -v "from[$name]" ]] || fail "$1: the row $name is incomplete or repeated"
        names+=("$name")
        paper[$name]=$figure data[$name]=$set from[$name]=$source options[$name]=$rest
    done < <(sed -E 's/#.*//; s/\s*\|\s*/|/g; s/^\s+|\s+$//g' "$1")
}

folder_of() {
    local folder usual=("$SRCDIR/../shared/data/$1" "/usr/share/datasets/$1-mnist")
    for folder in ${DATA:+"$DATA/$1"} "${usual[@]}"; do
        [[ -d $folder ]] && echo "$folder" && return
    done
    fail "the data set $1 is absent: put it in DIR/$1, and give DATA=DIR"
}

# make_model ROW: leaves its model in reproduced/, with the log and the seconds that it took.
make_model() {
    local row=$1 source=${from[$1]} stem=$kept/$1 model folder words command stamp start
    folder=$(folder_of "${data[$row]}")
    read -ra words <<<"${options[$row]}"
    if [[ $source == *.bmn ]]; then
        model=$SRCDIR/examples/$source
        command=(train "$model")
    else
        [[ -v "from[$source]" && " ${*:2} " != *" $row "* ]] ||
            fail "$row starts from $source, which is no row, or leads back to it"
        make_model "$source" "$@"
        model=$kept/$source.onnx
        command=("$model" -t onnx)
    fi
    command+=(--data "$folder" "${words[@]}" -o "$stem.onnx")
    stamp="${command[*]} $(cksum <"$model")"
    [[ -f $stem.onnx && -f $stem.command && $(<"$stem.command") == "$stamp" ]] && return
    echo "bmcc ${command[*]}" >&2
    rm -f "$stem.command"
    start=$SECONDS
    "$bmcc" "${command[@]}" | tee "$stem.log" >&2
    echo $((SECONDS - start)) >"$stem.seconds"
    echo "$stamp" >"$stem.command"
}

print_line() {
    printf '%-36s %7s %7s %8s %8s  %s\n' "$@"
}

show() {
    local row=$1 stem=$kept/$1 ours epochs=default
    ours=$("$bmcc" eval "$stem.onnx" --data "$(folder_of "${data[$row]}")" | sed -n '$s/.*: //p')
    [[ ${options[$row]} =~ --epochs[\ =]([0-9]+) ]] && epochs=${BASH_REMATCH[1]}
    print_line "$row" "${paper[$row]}" "${ours%\%}" "$epochs" "$(<"$stem.seconds")" \
        "$(sed -n 's/^rewritten: //p' "$stem.log")"
}

for table in "${ROWS:-$(dirname "$0")}"/*.rows; do
    [[ -f $table ]] && read_table "$table"
done

if [[ -z ${ROW:-} ]]; then
    echo 'Give ROW=NAME, or a pattern, and DATA=DIR if the data sets are elsewhere. The rows:'
    for row in "${names[@]}"; do
        printf '%-36s %7s  %s %s\n' "$row" "${paper[$row]}" "${from[$row]}" "${options[$row]}"
    done
    exit
fi

chosen=()
read -ra patterns <<<"$ROW"
for pattern in "${patterns[@]}"; do
    before=${#chosen[@]}
    for row in "${names[@]}"; do
        # shellcheck disable=SC2053
        [[ $row == $pattern ]] && chosen+=("$row")
    done
    ((${#chosen[@]} > before)) || fail "there is no row $pattern; without ROW, they are listed"
done

mkdir -p $kept
for row in "${chosen[@]}"; do make_model "$row"; done
print_line row paper ours epochs seconds rewritten
for row in "${chosen[@]}"; do show "$row"; done
