/* A layer can lose the last weight of every branch, or the last branch of every neuron. Of all such
 * cuts, in all layers, the one that harms the loss least for what it saves is made first. Tuning
 * has already measured the harm, so no trial is run. */
#include "rewrite/bm_shrink.h"

#include <float.h>

#include "rewrite/bm_prune.h"

enum { MOST_SHRINKINGS = 8 };
enum { MIN_LENGTH = 2 };                /* a branch of one weight is only a product */
static const double SHRUNK_COST = 0.67; /* as a share of the cost before */
static const double WORTH_TUNING = 0.9;

/* When a weight goes, the next largest term takes its place; when a branch goes, nothing does. */
static const double BRANCH_HARM = 2;

struct shrinking {
    struct bm_candidate *layer;
    const double *sensitivities;
    ptrdiff_t pitch;  /* from one branch's sensitivities to the next's */
    double all, kept; /* their sums, before any cut and now */
};

struct cut {
    struct shrinking *in;
    struct bm_form form;  /* afterwards */
    double lost;          /* of the sensitivities */
    double saving, price; /* the harm, for each unit saved */
};

static struct shrinking start(const struct bm_student *student, struct bm_candidate *c)
{
    const struct bm_layer *layer = student->layer_at[c->node->id];
    c->form.length = bm_layer_length(layer);
    struct shrinking s = {c, bm_layer_sensitivities(student->ctx, layer), .pitch = c->form.length};
    for (ptrdiff_t i = 0; i < c->form.branches * s.pitch; i++)
        s.all += s.sensitivities[i];
    s.kept = s.all;
    return s;
}

void bm_plan_weigh(struct bm_rewrite_plan *plan, const struct bm_student *student)
{
    for (struct bm_candidate *c = plan->layers; c < plan->layers + plan->n_layers; c++) {
        if (!c->chosen)
            continue;
        struct bm_candidate tuned = *c;
        c->sensitivity = start(student, &tuned).all;
    }
}

/* What is left of a layer must make up for what is cut, so the less is left, the more a cut harms.
 */
static void consider(struct shrinking *s, bool whole_branch, struct cut *best)
{
    struct bm_form now = s->layer->form, form = now;
    if (whole_branch ? --form.branches < 1 : --form.length < MIN_LENGTH)
        return;
    double lost = 0;
    for (ptrdiff_t i = 0; i < (whole_branch ? now.length : now.branches); i++)
        lost += s->sensitivities[whole_branch ? form.branches * s->pitch + i
                                              : i * s->pitch + form.length];
    double burden = s->all / fmax(s->kept - lost, DBL_MIN);
    double harm = (whole_branch ? BRANCH_HARM : 1) * lost * burden * burden;
    double saving = bm_form_cost(s->layer->node, now) - bm_form_cost(s->layer->node, form);
    if (!best->in || harm / saving < best->price)
        *best = (struct cut){s, form, lost, saving, harm / saving};
}

bool bm_plan_shrink(struct bm_rewrite_plan *plan, const struct bm_student *student)
{
    g_autofree struct shrinking *free_layers = g_new(struct shrinking, (size_t)plan->n_layers);
    int count = 0;
    double before = 0;
    for (struct bm_candidate *c = plan->layers; c < plan->layers + plan->n_layers; c++) {
        if (c->chosen && c->keep == 0) {
            free_layers[count++] = start(student, c);
            before += bm_form_cost(c->node, c->form);
        }
    }
    double cost = before;
    while (cost > SHRUNK_COST * before) {
        struct cut best = {0};
        for (int i = 0; i < count; i++) {
            consider(&free_layers[i], false, &best);
            consider(&free_layers[i], true, &best);
        }
        if (!best.in)
            break;
        best.in->layer->form = best.form;
        best.in->kept -= best.lost;
        cost -= best.saving;
    }
    return ++plan->shrinkings <= MOST_SHRINKINGS && cost < WORTH_TUNING * before;
}
