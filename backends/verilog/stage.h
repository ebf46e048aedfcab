/* Stages: the hardware for one node of a raw graph, and the pieces that several are made of.
 *
 * A builder adds instances that read `in`, and returns the stream of the node's words in row-major
 * order, or NULL after an error. */
#ifndef BM_BACKENDS_VERILOG_STAGE_H
#define BM_BACKENDS_VERILOG_STAGE_H

#include "backends/verilog/netlist.h"
#include "ops/integer/integer.h"

/* What the stages that follow ask of a node's stream. */
struct bm_demand {
    int64_t words; /* that it must carry for each sample, with any padding that is put in */
};

struct bm_netlist_choices;

struct bm_stage {
    struct bm_netlist *netlist;
    const struct bm_node *node;
    const char *name; /* starts its instances' names */
    int64_t budget;   /* cycles a sample; a stage that cannot meet it is as fast as it can be */
    struct bm_demand demand;
    const struct bm_netlist_choices *choices;
};

typedef const struct bm_stream *bm_stage_builder(const struct bm_stage *stage,
                                                 const struct bm_stream *in);

/* A row of a table of stages. The first that suits a node is its kind. */
struct bm_stage_kind {
    const struct bm_op *op;
    const char *name;
    bm_stage_builder *build; /* NULL if the words pass as they are, or if it gathers */
    bool (*suits)(const struct bm_node *n); /* if not every use of the operator does */

    /* What n asks of its input x, given what is asked of n. If NULL, it hands that on. */
    struct bm_demand (*asks)(const struct bm_node *n, const struct bm_node *x,
                             struct bm_demand asked);

    /* In place of `build`, from a stream for each operand: NULL for a constant. */
    const struct bm_stream *(*gather)(const struct bm_stage *stage,
                                      const struct bm_stream *const *in);
};

/* The netlist of a raw graph that has hardware, once it is separated. Its buffers are roomy, and
 * still to be sized. NULL after an error. */
struct bm_netlist *bm_build_netlist(const struct bm_graph *g, const char *name,
                                    const struct bm_netlist_choices *choices,
                                    struct bm_files *files);

/* NULL if it has none. */
const struct bm_stage_kind *bm_kind_of(const struct bm_node *n);

/* The operand that streams in: the first that is not constant. */
const struct bm_node *bm_streamed_input(const struct bm_node *n);

/* Adds an instance that is named after the stage and its module. */
struct bm_instance *bm_stage_instance(const struct bm_stage *stage, const char *module,
                                      const struct bm_stream *in, int bits, int words);

/* The same words, in beats of `words`, which must divide a sample. */
const struct bm_stream *bm_rebeat(const struct bm_stage *stage, const struct bm_stream *in,
                                  int words);

#endif
