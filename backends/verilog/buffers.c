/* Each buffer's floor is what its module needs, and what prevents deadlock. Above that, size only
 * buys speed, so the timing model decides.
 *
 * One run with the input at the target's pace shows how much each buffer holds, and those sizes
 * nearly always meet the target. From there, buffers go down towards their floors, the largest
 * first and many at a time, for as long as the effort allows. */
#include "backends/verilog/buffers.h"

#include "backends/verilog/deadlock.h"

/* In steps of the timing model: a second or two. */
static const int64_t max_effort = 100000000;
static const int64_t patience = 1000000; /* for each trial */

/* A roomy queue holds this many samples, as it may have to beside a deep pipeline. */
enum { ROOMY_QUEUE = 64 };

struct buffer {
    struct bm_instance *instance;
    int floor, goal, kept; /* address bits */
};

struct sizer {
    const struct bm_netlist *netlist;
    int64_t target, effort_left;
    struct bm_timing timing; /* with the sizes that are kept */
};

/* The address bits of a buffer that is sure to get `words` in, though they come in whole beats. */
static int bits_to_hold(const struct bm_instance *instance, int64_t words)
{
    return bm_unsigned_bits(MAX(words, 2) + instance->in->words - 2);
}

static int roomy_bits(const struct bm_instance *instance)
{
    int64_t samples = instance->route == BM_QUEUES ? ROOMY_QUEUE : 2;
    return bits_to_hold(instance, samples * instance->rhythm.words + 8);
}

void bm_make_roomy(struct bm_netlist *netlist)
{
    for (guint i = 0; i < netlist->instances->len; i++) {
        struct bm_instance *instance = netlist->instances->pdata[i];
        if (bm_has_ring(instance))
            instance->rhythm.address_bits = roomy_bits(instance);
    }
}

/* Keeps the goals of these buffers if the target still holds with them all. */
static bool try_goals(struct sizer *s, struct buffer *buffers, int count)
{
    bool changes = false;
    for (struct buffer *b = buffers; b < buffers + count; b++) {
        changes |= b->goal < b->kept;
        b->instance->rhythm.address_bits = MIN(b->goal, b->kept);
    }
    struct bm_timing timing = changes ? bm_time_patiently(s->netlist, patience) : s->timing;
    bool holds = !changes || timing.cycles <= s->target;
    s->effort_left -= changes ? timing.effort : 0;
    if (holds)
        s->timing = timing;
    for (struct buffer *b = buffers; b < buffers + count; b++)
        b->kept = b->instance->rhythm.address_bits = holds ? MIN(b->goal, b->kept) : b->kept;
    return holds;
}

static void approach_goals(struct sizer *s, struct buffer *buffers, int count)
{
    if (s->effort_left <= 0 || try_goals(s, buffers, count))
        return;
    if (count == 1) {
        buffers->goal++;
        approach_goals(s, buffers, 1);
    } else {
        approach_goals(s, buffers, count / 2);
        approach_goals(s, buffers + count / 2, count - count / 2);
    }
}

/* The floors are found from the least that each module works with. */
static struct buffer *list_buffers(struct bm_netlist *netlist, int64_t pace, int *count)
{
    GPtrArray *instances = netlist->instances;
    struct buffer *buffers = BM_NEW(netlist->ctx, struct buffer, instances->len);
    int64_t *most_held = BM_NEW(netlist->ctx, int64_t, instances->len);
    bm_measure_buffers(netlist, pace, most_held);
    for (guint i = 0; i < instances->len; i++) {
        struct bm_instance *instance = instances->pdata[i];
        struct bm_rhythm *r = &instance->rhythm;
        if (!bm_has_ring(instance))
            continue;
        buffers[(*count)++] = (struct buffer){
            instance, .goal = bits_to_hold(instance, most_held[i] + 1), .kept = r->address_bits};
        r->address_bits =
            instance->route == BM_QUEUES ? 0 : bits_to_hold(instance, MAX(r->span, r->least_words));
    }
    bm_prevent_deadlock(netlist);
    for (struct buffer *b = buffers; b < buffers + *count; b++) {
        b->floor = b->instance->rhythm.address_bits;
        b->goal = MAX(b->goal, b->floor);
        b->instance->rhythm.address_bits = b->kept;
    }
    return buffers;
}

static int64_t spare_bits(const struct buffer *b)
{
    int64_t words = (INT64_C(1) << b->kept) - (INT64_C(1) << b->floor);
    return words * b->instance->in->bits * b->instance->copies;
}

static int most_spare_first(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
    return (spare_bits(a) < spare_bits(b)) - (spare_bits(a) > spare_bits(b));
}

struct bm_timing bm_size_buffers(struct bm_netlist *netlist, int64_t target)
{
    struct sizer s = {netlist, target, .timing = bm_time_netlist(netlist)};
    int count = 0;
    struct buffer *buffers = list_buffers(netlist, MIN(target, 2 * s.timing.cycles), &count);
    s.effort_left = MAX(max_effort, 4 * s.timing.effort);
    approach_goals(&s, buffers, count);

    g_qsort_with_data(buffers, count, sizeof *buffers, most_spare_first, NULL);
    while (count > 0 && !spare_bits(&buffers[count - 1]))
        count--;
    for (int i = 0; i < count; i++)
        buffers[i].goal = buffers[i].floor;
    approach_goals(&s, buffers, count);
    bm_remove_idle_queues(netlist);
    return s.timing;
}
