/* Graphs, their executable copies, and the user objects that both keep alive. A launch queues a
 * copy of each node, so an update affects only later launches. */
#include "simulator.h"

typedef struct {
    Object object;
    void *pointer;
    CUhostFn destructor;
    unsigned callers_references;
    size_t references; /* all of them, those whose release is queued included */
} UserObject;

void numbers_add_all(Numbers *to, const Numbers *from)
{
    for (size_t i = 0; i < from->count; i++)
        APPEND(*to, from->items[i]);
}

static CUresult run_release(Work *work)
{
    UserObject *user = object_find(KIND_USER_OBJECT, work->handle);
    if (--user->references)
        return CUDA_SUCCESS;
    pthread_mutex_unlock(&driver_lock);
    user->destructor(user->pointer);
    pthread_mutex_lock(&driver_lock);
    object_destroy(user);
    return CUDA_SUCCESS;
}

/* A destructor runs on the driver's own thread, at a time that no call can wait for. */
static void release_after(JobId job_id, void *user_object)
{
    Numbers after = { 0 };
    APPEND(after, job_id);
    schedule_add((Work){ .run = run_release, .handle = user_object }, after);
}

static void clean_up(void *object)
{
    Graph *graph = object;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        free(graph->nodes.items[i].work.bytes);
        LIST_FREE(graph->nodes.items[i].after);
    }
    for (size_t i = 0; i < graph->user_objects.count; i++)
        release_after(graph->last_launch, (void *)graph->user_objects.items[i]);
    LIST_FREE(graph->nodes);
    LIST_FREE(graph->user_objects);
}

Graph *graph_create(void)
{
    return object_create(KIND_GRAPH, sizeof(Graph), NULL, clean_up);
}

size_t graph_add(Graph *graph, Work work, const Numbers *after)
{
    Node node = { .work = work };
    numbers_add_all(&node.after, after);
    APPEND(graph->nodes, node);
    return graph->nodes.count - 1;
}

static Work copy_of(Work work)
{
    if (work.bytes)
        work.bytes = duplicate(work.bytes, work.size);
    return work;
}

/* A node's handle has its index in the high half, and the low half of its graph's handle below. */
static CUgraphNode node_handle(const void *graph, size_t index)
{
    return (CUgraphNode)((uintptr_t)index << 32 | (uint32_t)(uintptr_t)graph);
}

static Node *find_node(const Graph *graph, const void *source, CUgraphNode handle)
{
    size_t index = (uintptr_t)handle >> 32;
    if (index < graph->nodes.count && handle == node_handle(source, index))
        return &graph->nodes.items[index];
    return NULL;
}

CUresult cuGraphCreate(CUgraph *out, unsigned flags)
{
    ENTER(NEEDS_NO_FAULT);
    if (flags)
        return misuse(CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    *out = graph_create()->object.handle;
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph handle)
{
    ENTER(NEEDS_INIT);
    return object_destroy_handle(KIND_GRAPH, handle);
}

CUresult cuGraphAddKernelNode(CUgraphNode *out, CUgraph handle, const CUgraphNode *dependencies,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS *params)
{
    ENTER(NEEDS_CONTEXT);
    Graph *graph = object_use(KIND_GRAPH, handle);
    if (!graph)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; i++)
        if (!find_node(graph, handle, dependencies[i]))
            return misuse(CUDA_ERROR_INVALID_VALUE, "a dependency is not a node of the graph");
    Work work;
    CUresult result = launch_describe(params, false, &work);
    if (result)
        return result;
    size_t index = graph_add(graph, work, &(Numbers){ 0 });
    for (size_t i = 0; i < count; i++)
        APPEND(graph->nodes.items[index].after, (uintptr_t)dependencies[i] >> 32);
    *out = node_handle(handle, index);
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode handle, CUkernelNodeAttrID id,
                                       const CUkernelNodeAttrValue *value)
{
    ENTER(NEEDS_NO_FAULT);
    for (const Graph *graph = NULL; (graph = object_next(KIND_GRAPH, graph)) != NULL;) {
        Node *node = find_node(graph, graph->object.handle, handle);
        if (node)
            return launch_set_attribute(&node->work, id, value);
    }
    return misuse(CUDA_ERROR_INVALID_VALUE, "the node belongs to no live graph");
}

static void retain(Graph *graph, UserObject *user)
{
    user->references++;
    APPEND(graph->user_objects, (uintptr_t)user->object.handle);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *out, CUgraph handle, unsigned long long flags)
{
    ENTER(NEEDS_CONTEXT);
    const Graph *graph = object_use(KIND_GRAPH, handle);
    if (!graph)
        return CUDA_ERROR_INVALID_VALUE;
    if (flags)
        return CUDA_ERROR_NOT_SUPPORTED;
    Graph *executable = object_create(KIND_EXECUTABLE, sizeof *graph, current_context(), clean_up);
    executable->source = handle;
    for (size_t i = 0; i < graph->nodes.count; i++)
        graph_add(executable, copy_of(graph->nodes.items[i].work), &graph->nodes.items[i].after);
    for (size_t i = 0; i < graph->user_objects.count; i++)
        retain(executable, object_find(KIND_USER_OBJECT, (void *)graph->user_objects.items[i]));
    *out = executable->object.handle;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec handle, CUgraphNode node_to_set,
                                        const CUDA_KERNEL_NODE_PARAMS *params)
{
    ENTER(NEEDS_CONTEXT);
    const Graph *executable = object_use(KIND_EXECUTABLE, handle);
    if (!executable || !object_use(KIND_GRAPH, executable->source))
        return CUDA_ERROR_INVALID_VALUE;
    Node *node = find_node(executable, executable->source, node_to_set);
    if (!node || node->work.context != current_context())
        return misuse(CUDA_ERROR_INVALID_VALUE, "the node is of another graph or context");
    Work work;
    CUresult result = launch_describe(params, node->work.launch.cooperative, &work);
    if (result)
        return result;
    free(node->work.bytes);
    node->work = work;
    report_count(COUNT_GRAPH_UPDATES, 1);
    return CUDA_SUCCESS;
}

/* Queues the nodes, whose job ids follow `start` in the order of their indices. Returns the id of a
 * job that comes after all of them. */
static JobId queue_nodes(const Graph *executable, JobId start)
{
    Numbers all = { 0 };
    APPEND(all, start);
    for (size_t i = 0; i < executable->nodes.count; i++) {
        const Node *node = &executable->nodes.items[i];
        Numbers after = { 0 };
        APPEND(after, start);
        for (size_t j = 0; j < node->after.count; j++)
            APPEND(after, start + 1 + node->after.items[j]);
        APPEND(all, schedule_add(copy_of(node->work), after));
    }
    return schedule_add((Work){ 0 }, all);
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream stream_handle)
{
    ENTER(NEEDS_NO_FAULT);
    Graph *executable = object_use(KIND_EXECUTABLE, handle);
    if (!executable)
        return CUDA_ERROR_INVALID_VALUE;
    Stream *stream;
    CUresult result;
    if ((result = stream_use(stream_handle, &stream)) || (result = capture_forbid_on(stream)))
        return result;
    if (stream->object.context != executable->object.context)
        return misuse(CUDA_ERROR_INVALID_VALUE, "the graph and the stream differ in context");
    launch_count(COUNT_GRAPH_LAUNCHES, stream->object.context);
    /* Launches of one executable graph never overlap, whatever their streams. */
    JobId start = stream_queue(stream, (Work){ 0 }, executable->last_launch);
    executable->last_launch = stream_queue(stream, (Work){ 0 }, queue_nodes(executable, start));
    schedule_pace(executable->last_launch);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec handle)
{
    ENTER(NEEDS_INIT);
    return object_destroy_handle(KIND_EXECUTABLE, handle);
}

CUresult cuUserObjectCreate(CUuserObject *out, void *pointer, CUhostFn destructor,
                            unsigned references, unsigned flags)
{
    ENTER(NEEDS_INIT);
    if (!destructor || !references || flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)
        return misuse(CUDA_ERROR_INVALID_VALUE, "it needs a destructor, a reference and its flag");
    UserObject *user = object_create(KIND_USER_OBJECT, sizeof *user, NULL, NULL);
    user->pointer = pointer;
    user->destructor = destructor;
    user->references = user->callers_references = references;
    *out = user->object.handle;
    return CUDA_SUCCESS;
}

static CUresult release_callers(UserObject *user, unsigned count)
{
    if (!count || count > user->callers_references)
        return misuse(CUDA_ERROR_INVALID_VALUE, "the caller does not own %u references", count);
    user->callers_references -= count;
    while (count--)
        release_after(0, user->object.handle);
    return CUDA_SUCCESS;
}

CUresult cuUserObjectRelease(CUuserObject handle, unsigned count)
{
    ENTER(NEEDS_INIT);
    UserObject *user = object_use(KIND_USER_OBJECT, handle);
    return user ? release_callers(user, count) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphRetainUserObject(CUgraph graph_handle, CUuserObject handle, unsigned count,
                                 unsigned flags)
{
    ENTER(NEEDS_INIT);
    Graph *graph = object_use(KIND_GRAPH, graph_handle);
    UserObject *user = object_use(KIND_USER_OBJECT, handle);
    if (!graph || !user)
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < count; i++)
        retain(graph, user);
    return flags & CU_GRAPH_USER_OBJECT_MOVE ? release_callers(user, count) : CUDA_SUCCESS;
}
