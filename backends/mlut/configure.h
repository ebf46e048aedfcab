/* From a routed layout to the contents of the tiles, and what those are used for. */
#ifndef BM_BACKENDS_MLUT_CONFIGURE_H
#define BM_BACKENDS_MLUT_CONFIGURE_H

#include "backends/mlut/wiring.h"

/* A tile counts under the last of these that it does. */
enum bm_tile_use { BM_UNUSED, BM_WIRE, BM_LOGIC, BM_MEMORY, BM_USES };

struct bm_mapping {
    struct bm_array *array;
    struct bm_tile_role {
        enum bm_tile_use use;
        int part; /* that has the most cells in it; -1 with none */
    } * roles;
    int64_t tiles[BM_USES];
    int64_t columns[BM_USES]; /* tiles' outputs */
    int longest_path;         /* the most tiles between registers or ports */
};

/* The array may be larger than the layout, which then takes its upper left corner. It must
 * be blank. */
struct bm_mapping bm_configure(struct bm_ctx *ctx, const struct bm_wiring *wiring,
                               struct bm_array *array);

#endif
