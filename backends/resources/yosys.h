/* Running Yosys on a design, and telling which instance each net of the result came from. */
#ifndef BM_BACKENDS_RESOURCES_YOSYS_H
#define BM_BACKENDS_RESOURCES_YOSYS_H

#include <jansson.h>

#include "backends/verilog/netlist.h"

enum { BM_NO_PART = -1 };

/* A part is the index of one of the netlist's instances. All lives as long as its context. */
struct bm_flat_design {
    json_t *module;      /* the top one, as Yosys writes it */
    const char *creator; /* "Yosys 0.23 (git sha1 ...)" */
    int n_nets;
    int *part_of_net; /* by Yosys's bit number; BM_NO_PART for one that has no name */
    GHashTable *parts;
};

/* Prints the design into `files`, which hold its tables, and runs `script` there. That flattens the
 * design, whose name is one word, and writes circuit.json. False after an error. */
bool bm_run_yosys(const struct bm_netlist *netlist, struct bm_files *files, const char *script,
                  struct bm_flat_design *flat);

/* For a flattened name, such as "layer1_dot.scan.valid"; or BM_NO_PART. */
int bm_part_named(const struct bm_flat_design *flat, const char *name);

/* A bit's number: 0 and 1 are constants, and undefined bits are low. */
int bm_net_of(const json_t *bit);

#endif
