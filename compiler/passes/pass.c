/* Running one pass, and what follows every stage: a sweep, a check and, if asked for, a dump. */
#include "passes/pass.h"

#include <stdio.h>

#include "ir/print.h"
#include "ir/verify.h"

struct bm_node *bm_enter(struct bm_graph *g, struct bm_node *n)
{
    while (n && (n->uses == 0 || n->released))
        n = n->next;
    g->cursor = n;
    if (n) {
        bm_refresh(n);
        g->loc = n->loc;
    }
    return n;
}

bool bm_rewrite(struct bm_graph *g, struct bm_node *n, struct bm_node *with)
{
    if (with)
        bm_replace(g, n, with);
    return with != NULL;
}

/* Whether another round is called for. */
static bool visit_all(struct bm_graph *g, const struct bm_pass *pass, int errors)
{
    bool changed = false;
    BM_VISIT_NODES (n, g) {
        changed |= pass->visit(g, n);
        if (g->ctx->errors > errors)
            return false;
    }
    return changed && !pass->once;
}

bool bm_run_pass(struct bm_graph *g, const struct bm_pass *pass)
{
    int errors = g->ctx->errors;
    if (pass->run && !pass->run(g))
        return false;
    while (pass->visit && visit_all(g, pass, errors))
        bm_sweep(g);
    return g->ctx->errors == errors && bm_finish_stage(g, pass->name);
}

bool bm_finish_stage(struct bm_graph *g, const char *name)
{
    bm_sweep(g);
    if (!bm_verify_graph(g, name))
        return false;
    const char *wanted = g->ctx->print_after;
    if (g_strcmp0(wanted, "all") == 0 || g_strcmp0(wanted, name) == 0) {
        g_autoptr(GString) text = g_string_new(NULL);
        g_string_printf(text, "# after %s\n", name);
        bm_print_ir(text, g);
        (void)fputs(text->str, stderr);
    }
    return true;
}
