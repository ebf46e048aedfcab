/* The only file that needs onnxruntime's C API. */
#include "tests/bench/peer.h"

#include <onnxruntime_c_api.h>

struct peer {
    struct bm_ctx *ctx;
    const char *path;
    const OrtApi *api;
    OrtEnv *env;
    OrtSessionOptions *options;
    OrtSession *session;
    OrtMemoryInfo *memory;
    OrtIoBinding *binding;
};

const char *peer_version(void)
{
    return OrtGetApiBase()->GetVersionString();
}

static void release(void *object)
{
    struct peer *p = object;
    p->api->ReleaseIoBinding(p->binding);
    p->api->ReleaseMemoryInfo(p->memory);
    p->api->ReleaseSession(p->session);
    p->api->ReleaseSessionOptions(p->options);
    p->api->ReleaseEnv(p->env);
}

static bool ok(const struct peer *p, OrtStatus *status)
{
    if (!status)
        return true;
    bm_error(p->ctx, BM_IN_FILE(p->path), "onnxruntime: %s", p->api->GetErrorMessage(status));
    p->api->ReleaseStatus(status);
    return false;
}

static bool start(struct peer *p)
{
    const OrtApi *api = p->api;
    return ok(p, api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "bench", &p->env)) &&
           ok(p, api->CreateSessionOptions(&p->options)) &&
           ok(p, api->SetIntraOpNumThreads(p->options, 1)) &&
           ok(p, api->SetInterOpNumThreads(p->options, 1)) &&
           ok(p, api->SetSessionGraphOptimizationLevel(p->options, ORT_ENABLE_ALL)) &&
           ok(p, api->CreateSession(p->env, p->path, p->options, &p->session)) &&
           ok(p, api->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &p->memory)) &&
           ok(p, api->CreateIoBinding(p->session, &p->binding));
}

static bool bind_port(const struct peer *p, bool is_input, const char *name,
                      const struct bm_type *type, void *data)
{
    const OrtApi *api = p->api;
    OrtValue *value = NULL;
    bool bound = ok(p, api->CreateTensorWithDataAsOrtValue(
                           p->memory, data, bm_type_bytes(type), type->dim, (size_t)type->rank,
                           (ONNXTensorElementDataType)type->dtype, &value)) &&
                 ok(p, (is_input ? api->BindInput : api->BindOutput)(p->binding, name, value));
    api->ReleaseValue(value); /* the binding keeps a reference */
    return bound;
}

struct peer *peer_open(struct bm_ctx *ctx, const char *path, const struct bm_graph *g,
                       const struct bm_runs *tensors)
{
    struct peer *p = BM_NEW(ctx, struct peer, 1);
    *p = (struct peer){ctx, path, .api = OrtGetApiBase()->GetApi(ORT_API_VERSION)};
    bm_own(ctx, p, release);
    bool good = start(p);
    for (int i = 0; good && i < g->n_inputs; i++)
        good = bind_port(p, true, g->inputs[i]->loc.node, &g->inputs[i]->type, tensors->inputs[i]);
    for (int i = 0; good && i < g->n_outputs; i++)
        good =
            bind_port(p, false, g->outputs[i].name, &g->outputs[i].node->type, tensors->outputs[i]);
    return good && ok(p, p->api->RunWithBinding(p->session, NULL, p->binding)) ? p : NULL;
}

void peer_run(const struct peer *p)
{
    ok(p, p->api->RunWithBinding(p->session, NULL, p->binding));
}
