/* What gpu.compile and gpu.load return with `wait = false`. job:await is in bindings/lua/init.lua,
 * so that it can yield. */
#include "bindings/kernel/module.h"

/* The user value is the module's userdata, once job:await has given it out. */
typedef struct {
    Handle handle;
    Module *module;
    enum { JOB_COMPILING, JOB_COMPILED, JOB_FAILED } state;
    Error failure;
} JobBox;

static void release(void *box)
{
    Module *module = ((JobBox *)box)->module;
    if (module)
        module_release(module);
}

void compile_job_push(lua_State *L, const ModuleSource *source)
{
    JobBox *box = object_new(L, state_of(L), CLASS_COMPILE_JOB, sizeof *box, 1);
    Error err;
    raise_unless(L, module_start_in_background(check_runtime(L), source, &box->module, &err), &err);
    handle_adopt(state_of(L), &box->handle, CLASS_COMPILE_JOB);
}

static JobBox *advance(lua_State *L, bool wait)
{
    JobBox *box = object_check(L, 1, CLASS_COMPILE_JOB);
    bool is_done;
    if (box->state != JOB_COMPILING)
        return box;
    if (!module_finish_start(box->module, wait, &is_done, &box->failure))
        box->state = JOB_FAILED;
    else if (is_done)
        box->state = JOB_COMPILED;
    return box;
}

static int l_job_ready(lua_State *L)
{
    lua_pushboolean(L, advance(L, false)->state != JOB_COMPILING);
    return 1;
}

/* native.finish_job(job) -> module. The job keeps no reference of its own to a module that it has
 * given out, so that module:free() frees the code. */
static int l_finish_job(lua_State *L)
{
    JobBox *job = advance(L, true);
    if (job->state == JOB_FAILED)
        raise_error(L, &job->failure);
    if (!job->module) {
        lua_getiuservalue(L, 1, 1);
        return 1;
    }
    ModuleBox *box = module_push_empty(L);
    lua_pushvalue(L, -1);
    lua_setiuservalue(L, 1, 1);
    box->module = job->module;
    job->module = NULL;
    module_adopt(L, box);
    return 1;
}

static int l_job_tostring(lua_State *L)
{
    static const char *const states[] = {
        [JOB_COMPILING] = "compiling", [JOB_COMPILED] = "ready", [JOB_FAILED] = "failed"
    };
    const JobBox *box = advance(L, false);
    if (box->module)
        lua_pushfstring(L, "compile job for %s (%s)", box->module->source.label,
                        states[box->state]);
    else
        lua_pushliteral(L, "compile job (done)");
    return 1;
}

const luaL_Reg compile_job_natives[] = { { "finish_job", l_finish_job }, { 0 } };

const Class compile_job_class = {
    .name = "compile_job",
    .methods = (const luaL_Reg[]){ { "ready", l_job_ready }, { 0 } },
    .tostring = l_job_tostring,
    .release = release,
    .can_free = true,
};
