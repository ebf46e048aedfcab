/* Linear quantisation as ONNX has it, from which every quantised operator is built.
 *
 * ONNX's tensors are plain integers, with their scale and zero point beside them. Where those are
 * one constant each, these builders go through words, and the integer-layers pass then removes the
 * floats in between. Otherwise they compute in float, just as the specification says. */
#ifndef BM_OPS_INTEGER_LINEAR_H
#define BM_OPS_INTEGER_LINEAR_H

#include "ops/integer/integer.h"

/* `scale` and `zero` broadcast against x. `zero` may be NULL, for 0. */
struct bm_node *bm_quantize_linear(struct bm_graph *g, struct bm_node *x, struct bm_node *scale,
                                   struct bm_node *zero, enum bm_dtype to);
struct bm_node *bm_dequantize_linear(struct bm_graph *g, struct bm_node *x, struct bm_node *scale,
                                     struct bm_node *zero);

/* Shapes a scale or zero point to broadcast against x: a list goes along `axis`, which may count
 * from the end. An omitted one stays NULL. False after an error. */
bool bm_align_parameter(struct bm_graph *g, struct bm_node **parameter, const struct bm_node *x,
                        int64_t axis);

/* Whether n is a constant with one element, which then goes to *value. */
bool bm_is_one_number(const struct bm_node *n, double *value);

/* Whether words can have this scale. */
bool bm_is_word_scale(const struct bm_node *scale, float *value);

/* Applies the standard operator `type`, with those of use's attributes that it has too. */
struct bm_node *bm_apply_in_float(struct bm_graph *g, const struct bm_use *use, const char *type,
                                  int n_in, struct bm_node **in);

/* The attributes of the quantised operators that stand for a float one. */
struct bm_wrapped {
    const char *auto_pad;
    struct bm_ints kernel_shape, strides, dilations, pads;
    int64_t group, ceil_mode, count_include_pad, axis, opset, trans_a, trans_b;
    float alpha;
    bool channels_last;
};
extern const struct bm_attr bm_wrapped_conv_attrs[];
extern const struct bm_wrapped bm_wrapped_defaults;

#endif
