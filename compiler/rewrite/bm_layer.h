/* One layer on its way from ordinary to BM form. At every stage, in real numbers,
 *
 *     branch = MAX over its weights of (part of x / input_unit) * 2^log_weight
 *     y[f]   = unit[f] * (SUM added branches - SUM subtracted branches + bias[f])
 *
 * At first the units keep the numbers near 1, which suits p-norms and one learning rate for all
 * layers. In the end they are the steps of the integer model's words. */
#ifndef BM_REWRITE_BM_LAYER_H
#define BM_REWRITE_BM_LAYER_H

#include "rewrite/bm_select.h"
#include "train/network.h"

/* A layer's logarithms have BM_OCTAVE or BM_FINE_OCTAVE steps to an octave. Its exp table spans
 * BM_EXP_OCTAVES, and its first entry is 0. Codes are BM_GAIN_OCTAVES too high, so that a weight
 * can amplify as well. */
enum { BM_OCTAVE = 8, BM_FINE_OCTAVE = 16, BM_EXP_OCTAVES = 8, BM_GAIN_OCTAVES = 4 };
enum { BM_MAX_BIAS = 1 << 20 };
#define BM_NO_WEIGHT (-40.0F) /* the log weight of an empty place */

/* The learning rate is for log weights. Other parameters move this much as fast, for their size. */
#define BM_LINEAR_RATE 0.125F

enum bm_stage {
    BM_PLAIN,      /* as above */
    BM_NORMALISED, /* the branches' sum passes through batch norm, and is multiplied by `gain` */
    BM_ROUNDED,    /* as above, with all the rounding and saturation of bmconv */
};

/* What to make of a layer. */
struct bm_form {
    int parts;    /* of the inputs: 1, or 2 if they can be negative */
    int branches; /* for each sign and each part; 0 leaves the layer ordinary */
    int length;   /* the weights in a branch; 0 keeps them all */
};

struct bm_layer {
    const struct bm_node *source; /* an fconv with constant weights */
    struct bm_form form;
    enum bm_stage stage;
    int filters;
    int octave; /* steps of its logarithms, to an octave */

    int32_t *index;                  /* as bmconv's: [F, 2, parts * branches, L] */
    struct bm_parameter *log_weight; /* of that shape, to base 2 */
    struct bm_parameter *bias;
    float input_unit, *unit;

    struct bm_parameter *gain, *mean, *variance; /* while normalised */
    struct bm_result input, output;              /* once rounded */
};

/* Converts an ordinary layer's weight and bias as the paper does, and deals the weights that matter
 * most to branches of `length`; 0 keeps all. With `to_tune`, places that pruned branches leave over
 * get small weights, which may grow. The ordinary layer was `seen`. Given its inputs'
 * `covariance`, the weights that are kept change, to make up for the rest. */
void bm_layer_start(struct bm_ctx *ctx, struct bm_layer *layer, const float *weight,
                    const float *bias, const struct bm_observation *seen,
                    const struct bm_covariance *covariance, int length, bool to_tune);

/* Sets only the units: the input's largest magnitude, and each filter's deviation. */
void bm_layer_choose_units(struct bm_layer *layer, const struct bm_observation *seen);

/* From BM_PLAIN to BM_NORMALISED, with the means and deviations that were `seen`; and back. */
void bm_layer_normalise(struct bm_ctx *ctx, struct bm_layer *layer,
                        const struct bm_observation *seen);
void bm_layer_fold(struct bm_layer *layer);
#define BM_NORM_EPSILON 1e-4F

static inline int bm_layer_length(const struct bm_layer *layer)
{
    return (int)layer->log_weight->type.dim[3];
}

/* The largest branch, in the filter's unit: the exp table's last entry. */
static inline float bm_layer_ceiling(const struct bm_layer *layer)
{
    return exp2f(BM_EXP_OCTAVES - 1.0F / (float)layer->octave);
}

/* From BM_PLAIN to BM_ROUNDED, once `input` and `output` are set. A wide output's scale may change.
 */
void bm_layer_round(struct bm_layer *layer, const struct bm_observation *seen);

/* The place of one weight's input, among the layer's inputs. */
struct bm_weight_place {
    int part, tap, channel;
};
struct bm_weight_place bm_layer_place(const struct bm_layer *layer, int filter, int index);

/* The rounded layer as quantize, bmconv and dequantize, on the floats x. */
struct bm_node *bm_layer_integer(struct bm_graph *g, const struct bm_layer *layer,
                                 struct bm_node *x);

#endif
