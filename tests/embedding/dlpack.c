/* DLPack export and import. These cases use gpulua's own declaration of DLPack's structs;
 * with_torch.py checks it against a real consumer. */
#include "formats/dlpack.h"
#include "cases.h"

#include <pthread.h>

static void *delete_tensor(void *tensor)
{
    ((DlpackTensor *)tensor)->deleter(tensor);
    return NULL;
}

static void delete_on_another_thread(DlpackTensor *tensor)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, delete_tensor, tensor) && !pthread_join(thread, NULL));
}

void test_dlpack_export(void)
{
    lua_State *L = open_state(NULL);
    RUN(L, "return gpu.range(24, 'int'):view('int2'):reshape { 3, 4 }:slice(2, 3), gpu.zeros(1000, "
           "'bfloat16'), 5");
    DlpackTensor *tensor = gpulua_to_dlpack(L, 1), *early = gpulua_to_dlpack(L, 2);
    CHECK(!gpulua_to_dlpack(L, 3));
    CHECK(tensor->major == 1 && !tensor->flags && tensor->device_type == (host.context ? 2 : 1));
    CHECK(tensor->code == 0 && tensor->bits == 32 && tensor->lanes == 1 && early->code == 4);
    CHECK(tensor->rank == 3 && !memcmp(tensor->shape, (int64_t[]){ 2, 4, 2 }, 3 * sizeof(int64_t)));
    CHECK(!memcmp(tensor->strides, (int64_t[]){ 8, 2, 1 }, 3 * sizeof(int64_t)));

    lua_settop(L, 0);
    RUN(L, "collectgarbage() assert(gpu.device():memory().used == 2096)");
    delete_on_another_thread(early);
    RUN(L, "gpu.sync() assert(gpu.device():memory().used == 96)");
    lua_close(L);

    int values[16];
    host_device_copy(&host, values, (char *)tensor->data + tensor->byte_offset, sizeof values);
    CHECK(values[0] == 8 && values[15] == 23);
    delete_on_another_thread(tensor);
}

static void count_deletion(DlpackTensor *tensor)
{
    count_call(tensor->manager);
}

static void check_refused(lua_State *L, DlpackTensor tensor, const char *cause)
{
    CHECK(gpulua_push_dlpack(L, &tensor) == LUA_ERRRUN && strstr(lua_tostring(L, -1), cause));
}

void test_dlpack_import(void)
{
    lua_State *L = open_state(NULL);
    int values[6] = { 0, 0, 1, 2, 3, 4 }, deletions = 0;
    void *memory = host_device_alloc(&host, sizeof values);
    host_device_copy(&host, memory, values, sizeof values);
    DlpackTensor tensor = { .major = 1,
                            .manager = &deletions,
                            .deleter = count_deletion,
                            .data = memory,
                            .device_type = host.context ? 2 : 1,
                            .rank = 3,
                            .bits = 32,
                            .lanes = 1,
                            .shape = (int64_t[]){ 2, 1, 2 },
                            .strides = (int64_t[]){ 2, 77, 1 },
                            .byte_offset = 8 };
    DlpackTensor read_only = tensor, bad = tensor;
    read_only.flags = 1;
    read_only.strides = NULL;
    CHECK(gpulua_push_dlpack(L, &tensor) == LUA_OK);
    lua_setglobal(L, "a");
    CHECK(gpulua_push_dlpack(L, &read_only) == LUA_OK);
    DlpackTensor *again = gpulua_to_dlpack(L, -1);
    CHECK(again->flags == 1);
    again->deleter(again);
    lua_setglobal(L, "r");
    RUN(L, "add(a, 10) assert(tostring(r) == 'int32[2, 1, 2] {{{11, 12}}, {{13, 14}}}' and r:sum() "
           "== 50)"
           "for _, write in ipairs { function() add(r, 1) end, function() r[1][1][1] = 0 end, "
           "function() r:fill(0) end,"
           "  function() r:copy(a:clone()) end, function() gpu.map('x', { x = a }, { out = r }) "
           "end } do"
           "  assert(select(2, pcall(write)):find 'read%-only') end");

    bad.strides = (int64_t[]){ INT64_MAX / 4, 1, 1 };
    check_refused(L, bad, "past 2^63");
    bad.code = 5;
    check_refused(L, bad, "unknown dtype");
    bad = tensor;
    bad.device_type = 10;
    check_refused(L, bad, "another kind of device");
    bad.major = 2;
    check_refused(L, bad, "1.x");
    CHECK(deletions == 0);
    lua_close(L);
    CHECK(deletions == 2);
    host_device_free(&host, memory);
}

void test_dlpack_strides(void)
{
    lua_State *L = open_state(NULL);
    RUN(L, "a = gpu.range(12, 'int'):reshape { 3, 4 } "
           "return a[{ { -1, 1, -1 }, { 2, 4, 2 } }]:permute { 2, 1 }, a[1]:expand { 2, 4 }");
    DlpackTensor *view = gpulua_to_dlpack(L, 1), *expanded = gpulua_to_dlpack(L, 2);
    CHECK(!gpulua_to_array(L, 1, &(gpulua_array){ 0 }));
    CHECK(!view->flags && view->shape[0] == 2 && view->strides[0] == 2 && view->strides[1] == -4);
    CHECK(expanded->flags == 1 && expanded->strides[0] == 0 && expanded->strides[1] == 1);
    CHECK((char *)view->data - (char *)expanded->data == 9 * sizeof(int));

    expanded->flags = 0;
    CHECK(gpulua_push_dlpack(L, view) == LUA_OK);
    lua_setglobal(L, "view");
    CHECK(gpulua_push_dlpack(L, expanded) == LUA_OK);
    lua_setglobal(L, "expanded");
    RUN(L, "assert(tostring(view) == 'int32[2, 3] {{9, 5, 1}, {11, 7, 3}}') "
           "view[{ 2 }] = a[{ {}, 4 }] "
           "assert(tostring(a) == 'int32[3, 4] {{0, 1, 2, 11}, {4, 5, 6, 7}, {8, 9, 10, 3}}') "
           "assert(expanded[2][4] == 11) "
           "assert(select(2, pcall(expanded.fill, expanded, 0)):find 'read%-only')");
    lua_close(L);
}
