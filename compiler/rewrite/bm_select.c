/* Neighbouring pixels and related channels say much the same, so a few inputs with new weights come
 * far nearer a neuron than its largest weights do. Inputs are taken one at a time: always the one
 * that explains most of what the others leave. That is Cholesky's method, with the pivots chosen
 * for the neuron (orthogonal least squares). */
#include "rewrite/bm_select.h"

#include "base/process.h"
#include "exec/interpret.h"
#include "ops/layer/layer.h"
#include "ops/move/move.h"
#include "runtime/kernels/pursuit.h"
#include "train/denormals.h"

enum { PATCHES_AN_INPUT = 4 }; /* the fewest that tell how inputs vary together */

/* Each input is taken to have noise of its own, with this share of its variance: the rewritten
 * layers before it are not exact, so weights must not rely on fine cancellation. */
static const float NOISE = 0.05F;

extern const struct bm_kernel bm_kernel_take_out_rows;

struct bm_covariance {
    int fan_in, parts, filters;
    int width;     /* parts * fan_in, and more inputs that never vary, up to whole blocks */
    float *matrix; /* [width, width] */
};

/* [width, patches], each row less its mean. */
static float *centred_parts(struct bm_ctx *ctx, const struct bm_covariance *c,
                            const struct bm_observation *seen)
{
    ptrdiff_t count = seen->n_patches;
    float *rows = BM_NEW(ctx, float, (size_t)(c->width * count));
    for (int i = 0; i < c->parts * c->fan_in; i++) {
        const float *x = seen->patches + i % c->fan_in * count;
        float *row = rows + i * count, mean = 0;
        for (ptrdiff_t p = 0; p < count; p++)
            mean += row[p] = bm_part_of(x[p], i / c->fan_in);
        for (ptrdiff_t p = 0; p < count; p++)
            row[p] -= mean / (float)count;
    }
    return rows;
}

const struct bm_covariance *bm_covariance_of(struct bm_ctx *ctx, const struct bm_observation *seen,
                                             int parts)
{
    int64_t fan_in = bm_fan_in(seen->layer);
    if (((const struct bm_conv *)seen->layer->attrs)->groups > 1 ||
        PATCHES_AN_INPUT * fan_in * parts > seen->n_patches)
        return NULL;
    struct bm_covariance *c = BM_NEW(ctx, struct bm_covariance, 1);
    int blocks = ((int)fan_in * parts - 1) / BM_PURSUIT_BLOCK + 1;
    *c = (struct bm_covariance){(int)fan_in, parts, bm_channels_of(seen->layer),
                                .width = blocks * BM_PURSUIT_BLOCK};

    struct bm_ctx *scratch = bm_ctx_new();
    struct bm_graph *g = bm_graph_new(scratch, NULL, bm_evaluate);
    struct bm_node *x = bm_add_input(g, "x", BM_TYPE(BM_F32, c->width, seen->n_patches));
    bm_add_output(g, "products", bm_matmul(g, x, bm_transpose(g, x, BM_INTS(1, 0))));
    bm_sweep(g);
    void *rows = centred_parts(scratch, c, seen);
    c->matrix = bm_copy(ctx, bm_interpret(scratch, g, bm_host_isa(), 1, &rows).outputs[0],
                        bm_type_bytes(&g->outputs[0].node->type));
    bm_ctx_free(scratch);
    for (ptrdiff_t i = 0; i < c->width; i++)
        c->matrix[i * c->width + i] *= 1 + NOISE;
    return c;
}

struct job {
    const struct bm_covariance *covariance;
    const float *weight;
    float *selected;
    int kept;
    bm_adapter *take_out_rows;
};

/* One neuron's. The first two have a value for each input, and the rest one for each step. */
struct pursuit {
    float *left;     /* the input's covariance with what is yet to be explained */
    float *variance; /* its own, apart from that of the inputs that are taken */
    float *rows;     /* Cholesky's factor, [steps, width] */
    float *gains;
    int *taken, steps;
    int room[2][2]; /* by part, and by whether the weight is negative */
};

static void start(const struct job *job, int filter, struct pursuit *p)
{
    const struct bm_covariance *c = job->covariance;
    for (ptrdiff_t i = 0; i < (ptrdiff_t)c->parts * c->fan_in; i++) {
        const float *row = c->matrix + i * c->width;
        float w = job->weight[i % c->fan_in * c->filters + filter] * (i < c->fan_in ? 1.0F : -1.0F);
        for (ptrdiff_t j = 0; j < c->width; j++)
            p->left[j] += w * row[j];
        p->variance[i] = row[i];
    }
}

/* -1 if no input that there is room for explains anything. */
static int best_input(const struct bm_covariance *c, const struct pursuit *p)
{
    int best = -1;
    float most = 0;
    for (int part = 0; part < c->parts; part++) {
        for (int i = part * c->fan_in; i < (part + 1) * c->fan_in; i++) {
            float left = p->left[i];
            if (left * left > most * p->variance[i] && p->variance[i] > 0 &&
                p->room[part][left < 0]) {
                most = left * left / p->variance[i];
                best = i;
            }
        }
    }
    return best;
}

static void take(const struct job *job, struct pursuit *p, int input)
{
    const struct bm_covariance *c = job->covariance;
    float *row = p->rows + (ptrdiff_t)p->steps * c->width;
    struct bm_pursuit_params params = {p->steps, c->width, input};
    job->take_out_rows(&params, (void *[]){row, c->matrix + (ptrdiff_t)input * c->width, p->rows});
    float scale = 1 / sqrtf(p->variance[input]), gain = p->left[input] * scale;
    p->room[input / c->fan_in][gain < 0]--;
    for (int j = 0; j < c->width; j++) {
        row[j] *= scale;
        p->left[j] -= gain * row[j];
        p->variance[j] -= row[j] * row[j];
    }
    p->variance[input] = 0;
    p->gains[p->steps] = gain;
    p->taken[p->steps++] = input;
}

/* Turns the gains into the weights, last first. */
static void substitute(const struct bm_covariance *c, struct pursuit *p)
{
    for (ptrdiff_t step = p->steps - 1; step >= 0; step--) {
        const float *row = p->rows + step * c->width;
        for (ptrdiff_t later = step + 1; later < p->steps; later++)
            p->gains[step] -= row[p->taken[later]] * p->gains[later];
        p->gains[step] /= row[p->taken[step]];
    }
}

static void select_for_filter(void *data, int filter)
{
    const struct job *job = data;
    const struct bm_covariance *c = job->covariance;
    size_t width = (size_t)c->width, most = (size_t)(c->parts * MIN(2 * job->kept, c->fan_in));
    g_autofree float *left = g_new0(float, width);
    g_autofree float *variance = g_new0(float, width);
    g_autofree float *rows = g_new(float, most *width);
    g_autofree float *gains = g_new(float, most);
    g_autofree int *taken = g_new(int, most);
    struct pursuit p = {
        left, variance, rows, gains, taken, 0, {{job->kept, job->kept}, {job->kept, job->kept}}};
    uint64_t mode = bm_flush_denormals();
    start(job, filter, &p);
    for (int input; (input = best_input(c, &p)) >= 0;)
        take(job, &p, input);
    substitute(c, &p);
    bm_restore_denormals(mode);
    for (int step = 0; step < p.steps; step++)
        job->selected[(ptrdiff_t)taken[step] * c->filters + filter] =
            isfinite(gains[step]) ? gains[step] : 0;
}

float *bm_select_weights(struct bm_ctx *ctx, const struct bm_covariance *covariance,
                         const float *weight, int kept)
{
    size_t count = (size_t)covariance->parts * (size_t)covariance->fan_in;
    struct job job = {covariance, weight, BM_NEW(ctx, float, count *(size_t)covariance->filters),
                      kept, bm_kernel_take_out_rows.adapters[bm_host_isa()->id]};
    bm_parallel(covariance->filters, select_for_filter, &job);
    return job.selected;
}
