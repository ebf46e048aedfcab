/* onnxruntime at its fastest for one sample, as a library for contenders.py: all optimisations, one
 * thread, and tensors that are bound once, so that a run allocates and copies nothing for them.
 * A function that can fail returns onnxruntime's message, or NULL. */
#include <onnxruntime_c_api.h>

struct peer {
    const OrtApi *api;
    OrtEnv *env;
    OrtSessionOptions *options;
    OrtSession *session;
    OrtMemoryInfo *memory;
    OrtIoBinding *binding;
    OrtStatus *status; /* of the first failure */
};

static const char *message(const struct peer *p)
{
    return p->status ? p->api->GetErrorMessage(p->status) : NULL;
}

static int ok(struct peer *p, OrtStatus *status)
{
    p->status = status;
    return !status;
}

struct peer *peer_new(const OrtApiBase *base)
{
    struct peer *p = calloc(1, sizeof *p);
    p->api = base->GetApi(ORT_API_VERSION);
    return p;
}

void peer_free(struct peer *p)
{
    p->api->ReleaseStatus(p->status);
    p->api->ReleaseIoBinding(p->binding);
    p->api->ReleaseMemoryInfo(p->memory);
    p->api->ReleaseSession(p->session);
    p->api->ReleaseSessionOptions(p->options);
    p->api->ReleaseEnv(p->env);
    free(p);
}

const char *peer_open(struct peer *p, const char *path)
{
    const OrtApi *api = p->api;
    if (ok(p, api->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "bench", &p->env)) &&
        ok(p, api->DisableTelemetryEvents(p->env)) &&
        ok(p, api->CreateSessionOptions(&p->options)) &&
        ok(p, api->SetIntraOpNumThreads(p->options, 1)) &&
        ok(p, api->SetInterOpNumThreads(p->options, 1)) &&
        ok(p, api->SetSessionGraphOptimizationLevel(p->options, ORT_ENABLE_ALL)) &&
        ok(p, api->CreateSession(p->env, path, p->options, &p->session)) &&
        ok(p, api->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &p->memory)))
        ok(p, api->CreateIoBinding(p->session, &p->binding));
    return message(p);
}

const char *peer_bind(struct peer *p, int is_input, const char *name, int onnx_type, size_t rank,
                      const int64_t *shape, size_t bytes, void *data)
{
    const OrtApi *api = p->api;
    OrtValue *value = NULL;
    if (ok(p, api->CreateTensorWithDataAsOrtValue(p->memory, data, bytes, shape, rank,
                                                  (ONNXTensorElementDataType)onnx_type, &value)))
        ok(p, (is_input ? api->BindInput : api->BindOutput)(p->binding, name, value));
    api->ReleaseValue(value); /* the binding keeps a reference */
    return message(p);
}

const char *peer_repeat(struct peer *p, int count)
{
    for (int i = 0; i < count && !p->status; i++)
        ok(p, p->api->RunWithBinding(p->session, NULL, p->binding));
    return message(p);
}
