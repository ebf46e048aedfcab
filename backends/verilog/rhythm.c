/* One cycle of a module. A change to any module's timing must be made here too. */
#include "backends/verilog/rhythm.h"

static void move_window(const struct bm_rhythm *r, struct bm_progress *s)
{
    int level = 0;
    while (level < r->positions.n && ++s->position[level] == r->positions.count[level])
        s->position[level++] = 0;
    s->fill -= bm_levels_jump(&r->positions, level, r->period);
}

/* Each of these takes a step if it can, and tells whether that completes a result. */

static bool step_buffered(const struct bm_rhythm *r, int words, struct bm_progress *s, bool advance,
                          struct bm_handshake *in)
{
    bool steps = advance && s->fill >= r->span;
    int64_t room = r->is_banked ? (2 - s->holds_bank) * r->span : INT64_C(1) << r->address_bits;
    in->ready = s->fill + words <= room;
    s->fill += in->valid && in->ready ? words : 0;
    s->holds_bank &= !advance;
    if (!steps || ++s->steps < r->round_steps[s->place])
        return false;
    s->steps = 0;
    if (++s->place == r->n_rounds) {
        s->place = 0;
        move_window(r, s);
        s->holds_bank = r->is_banked;
    }
    return true;
}

static bool step_direct(const struct bm_rhythm *r, struct bm_progress *s, bool advance,
                        struct bm_handshake *in)
{
    bool takes = !r->takes || r->takes[s->place];
    bool steps = advance && (in->valid || (!takes && s->place > 0));
    in->ready = advance && takes;
    if (steps && r->gives) {
        bool gives = r->gives[s->place];
        s->place = (s->place + 1) % r->n_gives;
        return gives;
    }
    if (steps && r->takes && ++s->place == r->n_takes)
        s->place = 0;
    if (!steps || ++s->steps < r->gathers)
        return false;
    s->steps = 0;
    return true;
}

/* Whether the pipeline halts, unless the output moves. */
static bool is_held(const struct bm_rhythm *r, const struct bm_progress *s)
{
    return s->waiting && (!r->works_ahead || r->latency == 1 || s->pipeline & 1);
}

static bool is_counting(const struct bm_rhythm *r, const struct bm_progress *s)
{
    return r->span && !is_held(r, s) && s->fill >= r->span;
}

int64_t bm_rhythm_step(const struct bm_rhythm *r, int words, struct bm_progress *s,
                       struct bm_handshake *in, struct bm_handshake *out)
{
    bool leaves = s->waiting && out->ready;
    s->waiting -= leaves;
    bool advance = !is_held(r, s);
    bool completes =
        r->span ? step_buffered(r, words, s, advance, in) : step_direct(r, s, advance, in);
    bool changes = leaves || (in->valid && in->ready);
    if (advance) {
        s->pipeline |= (uint64_t)completes << (r->latency - 1);
        changes |= s->pipeline != 0;
        if (s->pipeline & 1)
            s->waiting = MAX(r->burst, 1);
        s->pipeline >>= 1;
    }
    out->valid = s->waiting > 0;
    if (changes)
        return 0;
    return is_counting(r, s) ? r->round_steps[s->place] - s->steps - 1 : INT64_MAX;
}

void bm_rhythm_skip(const struct bm_rhythm *r, struct bm_progress *s, int64_t cycles)
{
    if (is_counting(r, s))
        s->steps += cycles;
}
