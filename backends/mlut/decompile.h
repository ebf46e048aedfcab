/* An array's tables as the network that they form, with the wires taken out. Needs only the C
 * library.
 *
 * A node is the columns of one table that depend on the same inputs. Signal 16n + c is column c of
 * node n. */
#ifndef BM_BACKENDS_MLUT_DECOMPILE_H
#define BM_BACKENDS_MLUT_DECOMPILE_H

#include "backends/mlut/array.h"

enum { BM_NO_SIGNAL = -1 }; /* always 0 */

enum bm_table_kind {
    BM_TABLE_ASYNC,
    BM_TABLE_SYNC,
    BM_TABLE_RAM,   /* its inputs are the address, and the next node's give the data and the enables
                     */
    BM_TABLE_INERT, /* that next node; or 16 bits of an input port */
};

struct bm_table_node {
    enum bm_table_kind kind;
    uint16_t columns;
    int in[BM_HALF_WIRES]; /* signals, by address bit; none where a bit makes no difference */
    const uint16_t *table;
    const struct bm_mlut_tile *tile;
};

struct bm_table_network {
    int n_nodes;
    struct bm_table_node *nodes; /* nodes 2p and 2p + 1 are input port p */
    int outputs[BM_ARRAY_PORTS][BM_MAX_PORT_BITS];
};

/* The caller frees the nodes, which are NULL if memory ran out. */
struct bm_table_network bm_decompile(const struct bm_array *array);

#endif
