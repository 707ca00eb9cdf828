/* The core's handle for a stream, an event, a texture, code or a kernel is a proxy, which outlives
 * any one worker. It keeps what is needed to create the object again in the next. */
#include "backends/isolate/internal.h"

#include "os/ipc.h"

typedef struct ObjectProxy {
    BackendHandle remote;     /* the worker's handle */
    unsigned generation;      /* of the worker that `remote` belongs to */
    ObjectRecipe recipe;      /* that of an import has a descriptor of its own */
    struct ObjectProxy *code; /* set only for a kernel */
    struct ObjectProxy *next; /* for code, its first kernel; for a kernel, the next one */
    Symbol symbol;            /* for a kernel; its offsets and name are in `storage` */
    uint32_t storage[];
} ObjectProxy;

static bool send_blob(IsolatedDevice *self, const void *bytes, size_t size, Error *err)
{
    for (size_t done = 0; done < size; done += LARGEST_PAYLOAD) {
        size_t part = MIN(size - done, LARGEST_PAYLOAD);
        void *payload = request_reserve(self, REQUEST_BLOB, part, err);
        if (!payload)
            return false;
        memcpy(payload, (const char *)bytes + done, part);
        connection_post(&self->connection);
    }
    return true;
}

static bool look_up(IsolatedDevice *self, Symbol *symbol, Error *err)
{
    Symbol asked = *symbol;
    if (!isolate_translate(self, &asked.code, err) ||
        !send_blob(self, asked.offsets, asked.parameter_count * sizeof(uint32_t), err) ||
        !send_blob(self, asked.name, strlen(asked.name), err) ||
        !request_call(self, REQUEST_LOOKUP, &asked, sizeof asked, err))
        return false;
    symbol->function = asked.function;
    symbol->variable = (Region){ asked.variable.address, NULL, asked.variable.size };
    return true;
}

static bool request_create(IsolatedDevice *self, ObjectProxy *proxy, Error *err)
{
    ObjectRequest *request = request_reserve(self, REQUEST_CREATE, sizeof *request, err);
    if (!request)
        return false;
    *request = (ObjectRequest){ .recipe = proxy->recipe };
    if (object_is_imported(proxy->recipe.kind))
        os_channel_notify(self->connection.channel, proxy->recipe.import.descriptor);
    if (!connection_call(&self->connection, err))
        return false;
    proxy->remote = request->object;
    return true;
}

static bool create_in_worker(IsolatedDevice *self, ObjectProxy *proxy, Error *err)
{
    if (proxy->code) {
        if (!look_up(self, &proxy->symbol, err))
            return false;
        proxy->remote = proxy->symbol.function.object;
    } else {
        const ObjectRecipe *recipe = &proxy->recipe;
        if (!send_blob(self, recipe->code.cubin, recipe->code.cubin_size, err) ||
            !send_blob(self, recipe->code.ptx, recipe->code.ptx_size, err) ||
            !request_create(self, proxy, err))
            return false;
    }
    proxy->generation = self->generation;
    return true;
}

static bool is_known(const IsolatedDevice *self, const ObjectProxy *proxy)
{
    return self->connection.mailbox && proxy->generation == self->generation;
}

bool isolate_translate(IsolatedDevice *self, BackendHandle *object, Error *err)
{
    ObjectProxy *proxy = *object;
    if (proxy && !is_known(self, proxy) && !create_in_worker(self, proxy, err))
        return false;
    *object = proxy ? proxy->remote : NULL;
    return true;
}

static void free_proxy(ObjectProxy *proxy)
{
    if (object_is_imported(proxy->recipe.kind))
        os_descriptor_close(proxy->recipe.import.descriptor);
    free(proxy);
}

bool isolate_create(BackendDevice *device, const ObjectRecipe *recipe, BackendHandle *out,
                    Error *err)
{
    ObjectProxy *proxy = calloc(1, sizeof *proxy);
    if (!proxy)
        return FAIL_NO_MEMORY(err);
    proxy->recipe = *recipe;
    if ((object_is_imported(recipe->kind) &&
         !os_descriptor_duplicate(recipe->import.descriptor, &proxy->recipe.import.descriptor,
                                  err)) ||
        !create_in_worker((IsolatedDevice *)device, proxy, err)) {
        free_proxy(proxy);
        return false;
    }
    *out = proxy;
    return true;
}

void isolate_destroy(BackendDevice *device, ObjectKind kind, BackendHandle object)
{
    IsolatedDevice *self = (IsolatedDevice *)device;
    ObjectProxy *proxy = object;
    if (is_known(self, proxy))
        request_post(self, REQUEST_DESTROY,
                     &(ObjectRequest){ .recipe.kind = kind, .object = proxy->remote },
                     sizeof(ObjectRequest));
    for (ObjectProxy *next; proxy; proxy = next) {
        next = proxy->next;
        free_proxy(proxy);
    }
}

bool isolate_lookup(BackendDevice *device, Symbol *symbol, Error *err)
{
    IsolatedDevice *self = (IsolatedDevice *)device;
    if (!symbol->offsets)
        return look_up(self, symbol, err);
    size_t offsets_size = symbol->parameter_count * sizeof(uint32_t),
           name_size = strlen(symbol->name) + 1;
    ObjectProxy *proxy = calloc(1, sizeof *proxy + offsets_size + name_size);
    if (!proxy)
        return FAIL_NO_MEMORY(err);
    proxy->code = symbol->code;
    proxy->symbol = *symbol;
    proxy->symbol.offsets = memcpy(proxy->storage, symbol->offsets, offsets_size);
    proxy->symbol.name = memcpy(proxy->storage + symbol->parameter_count, symbol->name, name_size);
    if (!create_in_worker(self, proxy, err)) {
        free(proxy);
        return false;
    }
    proxy->next = proxy->code->next;
    proxy->code->next = proxy;
    symbol->function = proxy->symbol.function;
    symbol->function.object = proxy;
    return true;
}
