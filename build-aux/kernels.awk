# Reads one runtime header, and prints the C that lets the compiler call and print its kernels: see
# compiler/ops/lower.h. It looks at three kinds of declaration, each starting in column 1.
#
#   struct bm_X_params { ... };   fields are int32_t, int64_t, float, `enum bm_X` or
#                                 `struct bm_X_params`, alone or in one-dimensional arrays
#   enum bm_X { ... };            with distinct values
#   BM_KERNEL void bm_k_X(const struct bm_X_params *p, POINTERS...)
#
# Compiled with BM_ISA defined, the result holds only that instruction set's adapters.

function trim(s) {
    gsub(/^ +| +$/, "", s)
    return s
}

function without_comments(s,    open, rest) {
    while ((open = index(s, "/*"))) {
        rest = substr(s, open + 2)
        s = substr(s, 1, open - 1) " " substr(rest, index(rest, "*/") + 2)
    }
    return s
}

# The text between the first `open` in s and the next `end`, on one line.
function between(s, open, end) {
    s = substr(s, index(s, open) + 1)
    s = substr(s, 1, index(s, end) - 1)
    gsub(/[ \n]+/, " ", s)
    return s
}

function describe_enum(name, body,    items, n, i) {
    print "const char *bm_name_of_" name "(int value);"
    print "const char *bm_name_of_" name "(int value)\n{\n    switch (value) {"
    n = split(body, items, ",")
    for (i = 1; i <= n; i++)
        if (match(items[i], /[A-Z][A-Z0-9_]*/))
            printf "    case %s: return \"%s\";\n", substr(items[i], RSTART, RLENGTH),
                substr(items[i], RSTART, RLENGTH)
    print "    default: return NULL;\n    }\n}"
}

function describe_field(owner, field, kind,    is_array, member, one) {
    is_array = sub(/\[.*/, "", field)
    member = "((struct " owner " *)0)->" field
    one = is_array ? member "[0]" : member
    return "    {.name = \"" field "\", .offset = offsetof(struct " owner ", " field "), " \
        ".size = sizeof " one ", " \
        (is_array ? ".length = G_N_ELEMENTS(" member "), " : "") ".kind = " kind "},\n"
}

function describe_struct(name, body,    lines, n, i, words, kind, fields, m, j, rows) {
    n = split(body, lines, ";")
    for (i = 1; i < n; i++) {
        split(lines[i], words, " ")
        if (words[1] == "struct") {
            print "extern const struct bm_param bm_fields_of_" words[2] "[];"
            kind = "BM_PARAM_STRUCT, .fields = bm_fields_of_" words[2]
        } else if (words[1] == "enum") {
            print "const char *bm_name_of_" words[2] "(int value);"
            kind = "BM_PARAM_ENUM, .enumerator = bm_name_of_" words[2]
        } else if (words[1] in scalar_kind) {
            kind = scalar_kind[words[1]]
        } else {
            print "#error \"struct " name " has a field of type " words[1] "\""
        }
        sub(/^ *((struct|enum) )?[a-z0-9_]+/, "", lines[i])
        m = split(lines[i], fields, ",")
        for (j = 1; j <= m; j++)
            rows = rows describe_field(name, trim(fields[j]), kind)
    }
    print "const struct bm_param bm_fields_of_" name "[] = {\n" rows "    {0},\n};"
}

function describe_kernel(name, signature,    args, n, i, words, list, call) {
    n = split(signature, args, ",")
    split(args[1], words, " ")
    for (i = 2; i <= n; i++) {
        list = list "\"" trim(args[i]) "\", "
        call = call ", args[" i - 2 "]"
    }
    print "extern const struct bm_param bm_fields_of_" words[3] "[];"
    print "bm_adapter BM_EACH_ADAPTER(" name ");"
    print "const struct bm_kernel bm_kernel_" name " = {"
    print "    \"bm_k_" name "\", \"" header "\", \"" words[3] "\", bm_fields_of_" words[3] ","
    print "    sizeof(struct " words[3] "), " n - 1 ", (const char *const[]){" list "},"
    print "    {BM_ADAPTER_TABLE(" name ")},\n};"
    adapters = adapters "bm_adapter BM_ADAPTER(" name ");\n" \
        "BM_TARGET void BM_ADAPTER(" name ")(const void *params, void *const *args)\n" \
        "{\n    bm_k_" name "(params" call ");\n}\n"
}

{ text = text "\n" $0 }

END {
    scalar_kind["int32_t"] = "BM_PARAM_I32"
    scalar_kind["int64_t"] = "BM_PARAM_I64"
    scalar_kind["float"] = "BM_PARAM_FLOAT"
    print "#include \"" header "\"\n#include \"exec/adapter.h\"\n#ifndef BM_ISA"
    text = without_comments(text)
    while (match(text, /\n(struct bm_[a-z0-9_]+_params [{]|enum bm_[a-z0-9_]+ [{]|BM_KERNEL)/)) {
        text = substr(text, RSTART + 1)
        match(text, /bm_[a-z0-9_]+/)
        name = substr(text, RSTART, RLENGTH)
        if (text ~ /^struct/)
            describe_struct(name, between(text, "{", "}"))
        else if (text ~ /^enum/)
            describe_enum(name, between(text, "{", "}"))
        else
            describe_kernel(substr(name, 6), between(text, "(", ")"))
    }
    printf "#endif\n%s", adapters
}
