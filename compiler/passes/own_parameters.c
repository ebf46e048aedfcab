/* a = fconv(x, v, c); b = fconv(a, w, c) -> b = fconv(a, w, d), where d is a second node for c
 *
 * Exact. Exporters store equal tensors once, such as the zero biases of a new network, but training
 * must be free to move them apart. Nodes from one source layer, such as the steps of an unrolled
 * loop, go on sharing. The elements are not copied. */
#include "ops/math/math.h"
#include "passes/passes.h"

static bool own_parameters(struct bm_graph *g)
{
    g_autoptr(GHashTable) owned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree bool *is_shared = g_new0(bool, (size_t)g->n_ids + 1);
    BM_FOR_NODES (n, g)
        is_shared[n->id] = n->data && n->uses > 1;
    BM_VISIT_NODES (n, g) {
        bool learns = (n->op->traits & BM_LAYER) || n->op == &bm_op_batch_norm;
        for (int i = 1; learns && i < n->n_in; i++) {
            if (!is_shared[n->in[i]->id])
                continue;
            char *role = n->loc.node ? g_strdup_printf("%d %d '%s", n->in[i]->id, i, n->loc.node)
                                     : g_strdup_printf("%d %d %d", n->in[i]->id, i, n->id);
            struct bm_node *own = g_hash_table_lookup(owned, role);
            n->in[i] = own ? own : bm_add_like(g, n->in[i], NULL);
            g_hash_table_insert(owned, role, n->in[i]);
        }
    }
    return true;
}

const struct bm_pass bm_pass_own_parameters = {
    .name = "own_parameters",
    .doc = "Gives each layer constants of its own, so that training can change them.",
    .run = own_parameters,
};
