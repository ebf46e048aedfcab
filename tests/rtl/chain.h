/* What the parts of the random model generator share. */
#ifndef BM_TESTS_RTL_CHAIN_H
#define BM_TESTS_RTL_CHAIN_H

#include "ops/integer/integer.h"

enum { MAX_WORDS = 400 };

extern struct bm_graph *g;

int64_t between(int64_t min, int64_t max);
bool one_in(int64_t n);
struct bm_result random_result(bool may_round_to_even);
struct bm_node *random_const(struct bm_type type, int64_t min, int64_t max);
struct bm_node *random_input(const char *name);

struct bm_node *add_transpose(struct bm_node *x);

/* One step of a chain. NULL after an error. */
struct bm_node *add_stage(struct bm_node *x);

/* A model whose tensors part and meet, with up to three inputs, and any number of outputs. */
void build_graph(void);

#endif
