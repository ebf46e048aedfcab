# Prints the list of all the operators that the given sources define: see compiler/ops/registry.h.
/^const struct bm_op bm_op_[a-z0-9_]+ =/ { ops[n++] = $4 }

END {
    print "#include \"ops/registry.h\""
    for (i = 0; i < n; i++)
        print "extern const struct bm_op " ops[i] ";"
    print "const struct bm_op *const bm_ops[] = {"
    for (i = 0; i < n; i++)
        print "    &" ops[i] ","
    print "    NULL,\n};"
}
