# shellcheck shell=bash
# Each folder includes only from its own level and those below, as docs/architecture.md lists them;
# and no two types share a name, so that any two headers can be included together.
# shellcheck source=tests/lib.sh
source "$SRCDIR/tests/lib.sh"

levels='runtime base|ir|ops|exec|frontend passes data|train backends|rewrite|driver'
(cd "$SRCDIR" && grep -r '^#include "[a-z]*/' --include='*.[chly]' compiler backends runtime) >includes.txt
[[ -s includes.txt ]] || fail "found no includes"
awk -v levels="$levels" -F '[/:"]+' '
    BEGIN {
        for (n = split(levels, names, "|"); n; n--)
            for (k = split(names[n], folders, " "); k; k--)
                level[folders[k]] = n
    }
    {
        from = $1 == "compiler" ? $2 : $1
        for (i = 1; $i != "#include "; i++);
        if (!level[from] || !level[$(i + 1)] || level[$(i + 1)] > level[from]) { print; wrong = 1 }
    }
    END { exit wrong }' includes.txt || fail "those includes run the wrong way"

twice=$(cd "$SRCDIR" && grep -rhoE '^(struct|union|enum) bm_\w+ \{' --include='*.[chly]' \
    compiler backends runtime | sort | uniq -d)
[[ -z $twice ]] || fail "defined twice: $twice"
