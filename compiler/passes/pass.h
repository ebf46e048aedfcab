/* Passes, and the pipelines made of them. The driver sweeps and verifies after each. */
#ifndef BM_PASSES_PASS_H
#define BM_PASSES_PASS_H

#include "ir/graph.h"

struct bm_pass {
    const char *name; /* for --print-after */
    const char *doc;
    /* Either: called on each live node in order, with its inputs up to date and new nodes going
     * just before it, until no call returns true to say that it changed the graph. */
    bool (*visit)(struct bm_graph *g, struct bm_node *n);
    bool once; /* `visit` sees each node only once, and no node that it adds */
    /* Or: called once. False after an error. */
    bool (*run)(struct bm_graph *g);
};

/* False after an error. */
bool bm_run_pass(struct bm_graph *g, const struct bm_pass *pass);

/* For `visit` hooks: replaces n and returns true, unless `with` is NULL. */
bool bm_rewrite(struct bm_graph *g, struct bm_node *n, struct bm_node *with);

/* For `run` hooks that keep side tables: the first live node from n on, prepared as for `visit`. */
struct bm_node *bm_enter(struct bm_graph *g, struct bm_node *n);
#define BM_VISIT_NODES(n, g) \
    for (struct bm_node *n = bm_enter(g, (g)->first); n; n = bm_enter(g, n->next))

/* Sweeps and verifies a graph that a front end or a rewrite has made, and honours --print-after. */
bool bm_finish_stage(struct bm_graph *g, const char *name);

#endif
