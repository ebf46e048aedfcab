/* A design as a graph: instances of the modules in rtl/, joined by streams.
 *
 * A stream carries words, a fixed number of them a beat, from one instance to one other, so a
 * tensor with several users goes through a fork. Instances stand in dependency order. A netlist
 * says all that the printer and the timing model need; neither reads the IR. */
#ifndef BM_BACKENDS_VERILOG_NETLIST_H
#define BM_BACKENDS_VERILOG_NETLIST_H

#include "backends/verilog/rhythm.h"
#include "backends/verilog/verilog.h"

struct bm_stream {
    const char *name; /* its wires add "data", "valid" and "ready" to this */
    int id;
    int bits, words; /* of a word; in a beat */
    bool is_port;    /* then it has "last" too */
};

/* A tensor at the design's edge. Its words stream in the order of the tensor transposed so. */
struct bm_port {
    const char *name;
    const char *prefix; /* of its wires: "s_axis", "m1_axis" */
    struct bm_type type;
    int64_t order[BM_MAX_RANK];
    const struct bm_stream *stream;
};

/* Of every `period` beats, way i has those from first[i] to last[i]. */
struct bm_turns {
    int64_t period;
    const int64_t *first, *last;
    int leader; /* the ways before this one hold constants, which wait until it has a beat */
};

/* Slabs of beats, read from a ring in a fixed order. Pick i starts offset[i] beats into the ring,
 * whose start then moves on by jump[i]. The very first `start` beats are passed over. */
struct bm_picks {
    int64_t count, slab, start;
    const int64_t *offset, *jump;
};

enum bm_route {
    BM_PASSES,  /* one stream in, and one out */
    BM_FORKS,   /* gives each beat to the outputs whose turn it is */
    BM_JOINS,   /* takes a beat from every input at once */
    BM_MERGES,  /* takes a beat from the input whose turn it is */
    BM_PICKS,   /* one in and one out, through a ring that it reads by its picks */
    BM_QUEUES,  /* the same, in order. With 0 address bits it is idle: just wires */
    BM_RECITES, /* has no input, and always a beat */
};

struct bm_instance {
    const char *module; /* in rtl/, without "bm_" */
    const char *name;
    const char *comment;              /* or NULL */
    GPtrArray *parameters;            /* each as it is printed: ".BITS(8)" */
    GPtrArray *ins, *outs;            /* its streams */
    const struct bm_stream *in, *out; /* the first of each; with no input, both are the output */
    bool has_overflow;
    struct bm_rhythm rhythm;
    enum bm_route route;
    struct bm_turns turns;
    struct bm_picks picks;

    int64_t cycles;             /* that it works on each sample, where folding can change that */
    int64_t table_bits;         /* in all its tables */
    GHashTable *tables;         /* their texts by parameter, if the netlist has files; or NULL */
    int64_t copies;             /* of its line buffer */
    int64_t lanes;              /* for a layer's products; otherwise 0 */
    const struct bm_node *node; /* that it helps to compute; NULL at a port */
};

struct bm_netlist {
    struct bm_ctx *ctx;
    const char *name;
    struct bm_files *files; /* for the tables; NULL while only the timing matters */
    GPtrArray *instances, *streams;
    GHashTable *names; /* of the instances */
    struct bm_port *inputs, *outputs;
    int n_inputs, n_outputs;
};

struct bm_netlist *bm_netlist_new(struct bm_ctx *ctx, const char *name, struct bm_files *files);

struct bm_stream *bm_add_stream(struct bm_netlist *netlist, const char *name, int bits, int words);

/* Adds an instance that reads `in`, unless that is NULL, with a new stream as its output. A name
 * that is taken gets a number. */
struct bm_instance *bm_add_instance(struct bm_netlist *netlist, const char *module,
                                    const char *name, const struct bm_stream *in, int bits,
                                    int words);

/* Gives an instance another output like its first. */
void bm_add_output_stream(struct bm_netlist *netlist, struct bm_instance *instance);

/* Whether it has a line buffer or a queue whose size is bm_size_buffers()'s to choose. */
static inline bool bm_has_ring(const struct bm_instance *instance)
{
    return instance->rhythm.span && !instance->rhythm.is_banked;
}

static inline bool bm_is_idle_queue(const struct bm_instance *instance)
{
    return instance->route == BM_QUEUES && !instance->rhythm.address_bits;
}
void bm_remove_idle_queues(struct bm_netlist *netlist);

/* In each sample. */
static inline int64_t bm_port_beats(const struct bm_port *port)
{
    return bm_type_count(&port->type) / port->stream->words;
}

/* The same wires, with each beat taken as one word. */
const struct bm_stream *bm_whole_beats(struct bm_netlist *netlist, const struct bm_stream *stream);

/* Parameters: an integer; a sized one, in two's complement; and 32 bits for each of a list. */
void bm_set_parameter(struct bm_netlist *netlist, struct bm_instance *instance, const char *name,
                      int64_t value);
void bm_set_sized(struct bm_netlist *netlist, struct bm_instance *instance, const char *name,
                  int bits, int64_t value);
void bm_set_list(struct bm_netlist *netlist, struct bm_instance *instance, const char *name,
                 int64_t count, const int64_t *values);

/* The same for a list of any length, in hexadecimal. */
void bm_set_long_list(struct bm_netlist *netlist, struct bm_instance *instance, const char *name,
                      int64_t count, const uint32_t *values);

/* A $readmemh file being written: each row is a list of fields, from its lowest bits up. */
struct bm_rows {
    GString *text;
    size_t row_start;
    unsigned digit, digit_bits; /* the bits that are not yet a whole hexadecimal digit */
};
void bm_put_field(struct bm_rows *rows, int64_t value, int bits);
void bm_end_row(struct bm_rows *rows);

/* Gives an instance a table of `bits` in all, whose file name is its `parameter`. False if the
 * caller need not fill it. */
bool bm_add_table(struct bm_netlist *netlist, struct bm_instance *instance, const char *parameter,
                  const char *suffix, int64_t bits, struct bm_rows *rows);

/* The fewest bits, at least 1, that hold a value. */
int bm_unsigned_bits(int64_t value);
int bm_signed_bits(int64_t value);

/* In its tables and buffers. */
int64_t bm_memory_bits(const struct bm_instance *instance);

#endif
