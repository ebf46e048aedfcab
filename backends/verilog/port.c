/* The streams at a design's edge. */
#include "backends/verilog/port.h"

static struct bm_levels stream_order(const struct bm_port *port)
{
    struct bm_levels levels = {0};
    for (int i = port->type.rank - 1; i >= 0; i--) {
        int axis = (int)port->order[i];
        bm_levels_add(&levels, port->type.dim[axis],
                      bm_type_span(&port->type, axis + 1, port->type.rank));
    }
    return levels;
}

void bm_port_to_stream(const struct bm_port *port, const void *tensor, uint32_t *words)
{
    struct bm_levels order = stream_order(port);
    uint32_t mask = UINT32_MAX >> (32 - port->type.word.bits);
    for (int64_t i = 0, count = bm_type_count(&port->type); i < count; i++)
        words[i] =
            (uint32_t)bm_load_int(tensor, port->type.dtype, bm_levels_address(&order, i)) & mask;
}

void bm_port_from_stream(const struct bm_port *port, const uint32_t *words, void *tensor)
{
    struct bm_levels order = stream_order(port);
    const struct bm_word *word = &port->type.word;
    for (int64_t i = 0, count = bm_type_count(&port->type); i < count; i++) {
        int64_t wrap = words[i] > bm_word_max(word) ? INT64_C(1) << word->bits : 0;
        bm_store_int(tensor, port->type.dtype, bm_levels_address(&order, i), words[i] - wrap);
    }
}
