/* The whole flow, from a model to a configured array. */
#ifndef BM_BACKENDS_MLUT_MAP_H
#define BM_BACKENDS_MLUT_MAP_H

#include "backends/mlut/configure.h"
#include "backends/mlut/mlut.h"
#include "backends/verilog/design.h"

/* False, after an error, unless an array's ports can stand for the design's. */
bool bm_check_array_ports(const struct bm_design *design);

/* Fills `design` and `mapping`. `size` may be zeros. False after an error. */
bool bm_map_model(const struct bm_graph *g, const struct bm_verilog_options *options,
                  struct bm_size size, struct bm_design *design, struct bm_mapping *mapping);

/* Adds an array's configuration image. */
void bm_add_image(struct bm_files *files, const char *name, const struct bm_array *array);

#endif
