/* The MLUT back end: the Verilog back end's design, placed and routed on an array of tiles. */
#ifndef BM_BACKENDS_MLUT_MLUT_H
#define BM_BACKENDS_MLUT_MLUT_H

#include <jansson.h>

#include "backends/mlut/array.h"
#include "backends/verilog/verilog.h"

struct bm_size {
    int width, height;
};

struct bm_mlut_options {
    struct bm_size array; /* zeros to find a small one */
    const char *image;    /* to simulate in place of a new mapping; or NULL */
    bool in_verilator;    /* simulate the netlist, and not just the tables */
};

/* These two are like bm_emit_verilog() and bm_simulate_verilog(). */
bool bm_emit_mlut(struct bm_files *files, const struct bm_graph *g,
                  const struct bm_verilog_options *verilog, const struct bm_mlut_options *options);

bool bm_simulate_mlut(const struct bm_graph *g, const struct bm_verilog_options *verilog,
                      const struct bm_mlut_options *options, const struct bm_vectors *vectors,
                      bool *overflow);

/* What the array takes: a new reference, or NULL after an error. Appends its picture, as SVG, to
 * `floorplan`. */
json_t *bm_mlut_costs(const struct bm_graph *g, const struct bm_verilog_options *verilog,
                      const struct bm_mlut_options *options, GString *floorplan);

/* Those costs as lines of text. */
const char *bm_mlut_costs_text(struct bm_ctx *ctx, const json_t *costs);

#endif
