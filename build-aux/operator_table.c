/* Prints docs/operators.md from the operators' descriptors. `make operators` rewrites that page,
 * and a test fails while it is out of date. */
#include <stdio.h>

#include "ops/registry.h"

static const char *name_of(const struct bm_op *op, bool onnx)
{
    return onnx ? op->onnx : op->name;
}

static int by_name(const void *a, const void *b, void *onnx)
{
    return g_ascii_strcasecmp(name_of(*(const struct bm_op *const *)a, *(bool *)onnx),
                              name_of(*(const struct bm_op *const *)b, *(bool *)onnx));
}

static void print_table(bool onnx)
{
    g_autoptr(GPtrArray) ops = g_ptr_array_new();
    for (const struct bm_op *const *op = bm_ops; *op; op++)
        if (name_of(*op, onnx))
            g_ptr_array_add(ops, (void *)*op);
    g_ptr_array_sort_with_data(ops, by_name, &onnx);
    puts("| Operator | Attributes | Meaning |\n|---|---|---|");
    for (guint i = 0; i < ops->len; i++) {
        const struct bm_op *op = ops->pdata[i];
        printf("| `%s`", name_of(op, onnx));
        if (onnx && op->domain)
            printf(" (%s)", op->domain);
        printf(" |");
        for (const struct bm_attr *attr = op->attrs; attr && attr->name; attr++)
            printf("%s %s", attr > op->attrs ? "," : "", attr->name);
        g_autoptr(GString) doc = g_string_new(op->doc);
        g_string_replace(doc, "|", "\\|", 0);
        printf(" | %s |\n", doc->str);
    }
}

int main(void)
{
    printf(
        "# Operators\n\n"
        "This page is generated from the operators' descriptors, by `make operators`.\n\n"
        "## ONNX operators\n\n"
        "Each is read at every opset from %d to %d, and can be called by name in the DSL. An\n"
        "attribute that is not listed is refused. [ONNX files](onnx.md) covers control flow and\n"
        "functions.\n\n",
        BM_OLDEST_OPSET, BM_NEWEST_OPSET);
    print_table(true);
    printf("\n## Primitives\n\nThe operators above expand into these, which are what `-t ir` "
           "shows.\n\n");
    print_table(false);
    return 0;
}
