# Makes the man page from `bmcc --help`, followed by each command's own help.

function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    return text
}

function trimmed(text) {
    sub(/^ +/, "", text)
    sub(/ +$/, "", text)
    return text
}

/^Usage:/ { command = $3 == "MODEL" ? "compiling" : $3; commands++; part = "usage" }
/^$/ { part = "" }
/^Examples:/ { part = "examples"; next }
/^[A-Z].*:$/ { group = $0; sub(/:$/, "", group); part = "options"; next }

part == "usage" && commands == 1 {
    split(trimmed(substr($0, 7)), field, /  +/)
    usage = usage ".TP\n.B " roff(field[1]) "\n" roff(field[2]) "\n"
}

part == "options" {
    split(trimmed($0), field, /  +/)
    if (!(group in members))
        groups[++n_groups] = group
    if (!(field[1] in meaning))
        member[group, ++members[group]] = field[1]
    meaning[field[1]] = field[2]
    takers[field[1]] = takers[field[1]] (taken[field[1]]++ ? ", " : "") command
}

part == "examples" { examples = examples "\\&" roff(trimmed($0)) "\n" }

END {
    print ".TH BMCC 1 \"\" \"bmcc " version "\""
    print ".SH NAME\nbmcc \\- compile a neural network to C or Verilog"
    printf ".SH SYNOPSIS\n%s", usage
    print ".SH DESCRIPTION\nMODEL is an ONNX file, or a .bmn file in bmcc's own language."
    print "With no rewrite option, every target computes that network."
    print "A rewrite takes its multipliers out, tunes it on your samples, and says what that cost."
    print ".SH OPTIONS"
    for (g = 1; g <= n_groups; g++) {
        print ".SS " groups[g]
        for (m = 1; m <= members[groups[g]]; m++) {
            option = member[groups[g], m]
            print ".TP\n.B " roff(option) "\n\\&" roff(meaning[option])
            if (taken[option] < commands)
                print "(" takers[option] ")"
        }
    }
    print ".SH EXIT STATUS\n0 when done; 1 for bad input, a failed comparison or a missed"
    print "\\-\\-max\\-drop; 2 for bad usage."
    print ".SH ENVIRONMENT\n.TP\n.B CC, CFLAGS\nHow verify builds generated C."
    printf ".SH EXAMPLES\n.nf\n%s.fi\n", examples
    print ".SH SEE ALSO\nThe manual, in " roff(docdir) "."
}
