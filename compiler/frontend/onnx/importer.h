/* What the parts of the ONNX importer share.
 *
 * The importer goes on after a node fails, so that one run lists every fault. The failed node's
 * outputs are then values without an IR node, and whatever reads one fails without a word. */
#ifndef BM_FRONTEND_ONNX_IMPORTER_H
#define BM_FRONTEND_ONNX_IMPORTER_H

#include "frontend/frontend.h"
#include "frontend/onnx/format.h"

enum { BM_ONNX_MAX_DEPTH = 32 }; /* of function calls and subgraphs together */

/* A file that is being read. */
struct bm_onnx_file {
    struct bm_ctx *ctx;
    const char *path;
    size_t allowance;      /* the bytes that its messages may still take in memory */
    GHashTable *subgraphs; /* Onnx__Graph by the attribute that holds its bytes */
    GHashTable *external;  /* data files, by the name that the model gives them */
};

struct bm_importer {
    struct bm_onnx_file file;
    struct bm_graph *g;
    GHashTable *functions; /* by domain, name and overload */
    GHashTable *reported;  /* faults of the whole model, each of which is told once */
    GHashTable *labels;    /* the nodes that stand for text: see labels.c */
    GHashTable *constants; /* struct bm_tensor by its message */
    size_t steps;          /* nodes and edges visited, with every call's counted again */
};

/* What a name stands for. With no field set, its producer has failed. */
struct bm_onnx_value {
    struct bm_node *node;
    const Onnx__Tensor *dense; /* an initializer is read when it is first used */
    const Onnx__SparseTensor *sparse;
    const struct bm_loc *withheld_by; /* a node whose optional output bmcc does not compute */
    bool omitted;                     /* an input that the function's caller left out */
};

/* The model's graph, a branch of an If, or one call of a function. */
struct bm_onnx_scope {
    struct bm_importer *importer;
    const struct bm_onnx_scope *outer; /* whose names a branch sees */
    const struct bm_onnx_scope *caller;
    const Onnx__Function *function;
    GHashTable *values;    /* struct bm_onnx_value by name */
    GHashTable *opsets;    /* Onnx__Opset by domain */
    GHashTable *arguments; /* a call's Onnx__Attribute by name */
    const char *prefix;    /* of the names of its nodes */
    int depth;
};

/* The nodes of a graph or a function, and the names of its results. */
struct bm_onnx_body {
    size_t n_nodes, n_outputs;
    Onnx__Node *const *nodes;
    char *const *outputs;
};

/* file.c. Each returns NULL after an error. */
const Onnx__Model *bm_onnx_read_model(struct bm_onnx_file *file);
const Onnx__Tensor *bm_onnx_read_lone_tensor(struct bm_onnx_file *file);
const Onnx__Graph *bm_onnx_subgraph(struct bm_onnx_file *file, const Onnx__Attribute *attribute);
const void *bm_onnx_external_data(struct bm_onnx_file *file, const struct bm_loc *loc,
                                  const Onnx__Tensor *tensor, size_t bytes);

/* tensor.c. Makes f16 and double f32. */
struct bm_tensor bm_onnx_computable(struct bm_ctx *ctx, struct bm_tensor tensor);
/* The dense tensor, or if that is NULL the sparse one, made computable. Each is read only once,
 * however often its function is called. NULL after an error. */
const struct bm_tensor *bm_onnx_constant(struct bm_importer *importer, const Onnx__Tensor *dense,
                                         const Onnx__SparseTensor *sparse);

/* attribute.c. References to the attributes of the enclosing call are followed. */
const Onnx__Attribute *bm_onnx_resolve(const struct bm_onnx_scope *scope,
                                       const Onnx__Attribute *attribute); /* NULL if not given */
bool bm_onnx_attribute_value(struct bm_importer *importer, const Onnx__Attribute *attribute,
                             struct bm_value *value);
bool bm_onnx_set_attributes(const struct bm_onnx_scope *scope, const Onnx__Node *node,
                            const struct bm_attr *table, void *attrs);

/* order.c: the nodes that the results need, each after its inputs and otherwise in the file's
 * order. NULL after an error. */
GPtrArray *bm_onnx_order(const struct bm_onnx_scope *scope, struct bm_onnx_body body);

/* scope.c */
const char *bm_onnx_domain(const char *spelling); /* "" for the standard one */
GHashTable *bm_onnx_opsets(struct bm_ctx *ctx, size_t count, Onnx__Opset *const *imports);
struct bm_loc bm_onnx_locate(const struct bm_onnx_scope *scope, const Onnx__Node *node);
struct bm_onnx_body bm_onnx_body_of(struct bm_ctx *ctx, const Onnx__Graph *graph);
struct bm_onnx_value *bm_onnx_find(const struct bm_onnx_scope *scope, const char *name);
bool bm_onnx_define(const struct bm_onnx_scope *scope, const char *name,
                    struct bm_onnx_value value);
void bm_onnx_define_initializers(const struct bm_onnx_scope *scope, const Onnx__Graph *graph);
/* Sets `node`, to NULL for an omitted input. False if the value has failed, now or earlier. */
bool bm_onnx_use(const struct bm_onnx_scope *scope, const char *name, struct bm_node **node);
/* Counts work against the model's limit. False, after an error the first time, once it is past. */
bool bm_onnx_spend(struct bm_importer *importer, size_t steps);
/* Refuses the nesting, ends all further work, and returns false. */
bool bm_onnx_too_deep(struct bm_importer *importer);

/* operator.c. Our own nodes' types lose their numbers: "qconv_2" is "qconv". */
const char *bm_onnx_type(struct bm_ctx *ctx, const Onnx__Node *node);
/* NULL, after an error, for a node that bmcc has no operator for. */
const struct bm_op *bm_onnx_operator(const struct bm_onnx_scope *scope, const Onnx__Node *node);
/* The version of the node's domain; 0 if bmcc does not read it, which is reported once. */
int bm_onnx_version(const struct bm_onnx_scope *scope, const Onnx__Node *node);

/* node.c: builds the body's nodes and defines their outputs. False if it could not order them. */
bool bm_onnx_import_body(const struct bm_onnx_scope *scope, struct bm_onnx_body body);
void bm_onnx_index_functions(struct bm_importer *importer, const Onnx__Model *model);

/* labels.c. The first gives NULL after an error, and the second false. */
enum { BM_ONNX_TEXT = 8 }; /* the element type */
struct bm_node *bm_onnx_labels(struct bm_importer *importer, const Onnx__Tensor *list);
bool bm_onnx_pass_labels(struct bm_importer *importer, const Onnx__Node *node,
                         struct bm_node *const *in, const struct bm_onnx_value *out);

/* ports.c */
void bm_onnx_import_inputs(const struct bm_onnx_scope *scope, const Onnx__Graph *graph,
                           const struct bm_import_options *options);
void bm_onnx_import_outputs(const struct bm_onnx_scope *scope, const Onnx__Graph *graph);

#endif
