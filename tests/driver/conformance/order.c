/* The order of work: streams, events, copies, graphs and faults. */
#include "conformance.h"

#include <stdatomic.h>
#include <unistd.h>

void test_stream_order(void)
{
    CUstream blocking = new_stream(CU_STREAM_DEFAULT), second = new_stream(CU_STREAM_DEFAULT);
    OK(append(blocking, 1));
    OK(append(NULL, 2));
    OK(append(second, 3));
    OK(append(second, 4));
    EXPECT(read_cell(NULL), 1234);

    OK(append(stream, 5));
    OK(cuStreamDestroy(stream));
    OK(cuCtxSynchronize());
    EXPECT(read_cell(other), 12345);
}

void test_events(void)
{
    CUevent start = new_event(), event = new_event(), untimed;
    float milliseconds = 0;
    OK(cuEventQuery(event));
    OK(cuStreamWaitEvent(other, event, 0));
    EXPECT(cuEventElapsedTime(&milliseconds, start, event), CUDA_ERROR_INVALID_HANDLE);

    OK(cuEventRecord(start, stream));
    OK(append(stream, 1));
    OK(cuEventRecord(event, stream));
    OK(cuStreamWaitEvent(other, event, 0));
    OK(cuEventRecord(event, other)); /* this does not change the earlier wait */
    OK(append(other, 2));
    EXPECT(read_cell(other), 12);
    OK(cuEventQuery(event));
    OK(cuEventElapsedTime(&milliseconds, start, event));
    EXPECT(milliseconds > 0, true);

    OK(cuEventCreate(&untimed, CU_EVENT_DISABLE_TIMING));
    OK(cuEventRecord(untimed, stream));
    OK(cuEventSynchronize(untimed));
    EXPECT(cuEventElapsedTime(&milliseconds, start, untimed), CUDA_ERROR_INVALID_HANDLE);
}

void test_host_copies(void)
{
    int pageable = 7, *locked;
    OK(append(stream, 1));
    OK(cuMemcpyHtoDAsync(cell, &pageable, sizeof pageable, stream));
    pageable = 8;
    EXPECT(read_cell(stream), 7);

    /* A page-locked source is read when the stream gets there, here after a kernel has changed it.
     */
    OK(cuMemAllocHost((void **)&locked, 2 * sizeof *locked));
    locked[0] = 3;
    OK(append_to((uintptr_t)locked, stream, 4));
    OK(cuMemcpyHtoDAsync(cell, locked, sizeof *locked, stream));
    EXPECT(read_cell(stream), 34);

    /* A copy within the host's memory has ended when the call returns. */
    OK(append_to((uintptr_t)locked, stream, 5));
    OK(cuMemcpyAsync((uintptr_t)&locked[1], (uintptr_t)locked, sizeof *locked, stream));
    EXPECT(locked[1], 345);
}

static CUgraphExec instantiate_append(CUgraph *graph, CUgraphNode *node,
                                      const CUDA_KERNEL_NODE_PARAMS *params, CUuserObject kept)
{
    CUgraphExec executable = NULL;
    OK(cuGraphCreate(graph, 0));
    OK(cuGraphAddKernelNode(node, *graph, NULL, 0, params));
    if (kept)
        OK(cuGraphRetainUserObject(*graph, kept, 1, CU_GRAPH_USER_OBJECT_MOVE));
    OK(cuGraphInstantiateWithFlags(&executable, *graph, 0));
    return executable;
}

void test_graph_updates(void)
{
    int digit = 1;
    void *arguments[] = { &cell, &digit };
    CUDA_KERNEL_NODE_PARAMS params = { append_kernel, 1, 1, 1, 1, 1, 1, .kernelParams = arguments };
    CUgraph graph;
    CUgraphNode node;
    CUgraphExec executable = instantiate_append(&graph, &node, &params, NULL);
    OK(cuGraphLaunch(executable, stream));
    /* Launches of one executable graph are ordered, whatever their streams. */
    for (digit = 2; digit <= 4; digit++) {
        OK(cuGraphExecKernelNodeSetParams(executable, node, &params));
        OK(cuGraphLaunch(executable, digit % 2 ? stream : other));
    }
    OK(cuGraphExecDestroy(executable));
    OK(cuGraphDestroy(graph));
    EXPECT(read_cell(other), 1234);
}

static void count_call(void *counter)
{
    ++*(atomic_int *)counter;
}

void test_user_objects(void)
{
    static atomic_int destructions;
    void *arguments[] = { &cell, &(int){ 1 } };
    CUDA_KERNEL_NODE_PARAMS params = { append_kernel, 1, 1, 1, 1, 1, 1, .kernelParams = arguments };
    CUuserObject object;
    CUgraph graph;
    CUgraphNode node;
    OK(cuUserObjectCreate(&object, &destructions, count_call, 1,
                          CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    CUgraphExec executable = instantiate_append(&graph, &node, &params, object);
    OK(cuGraphDestroy(graph));
    OK(cuGraphLaunch(executable, stream));
    EXPECT(read_cell(stream), 1);
    usleep(300000);
    EXPECT(destructions, 0);
    OK(cuGraphExecDestroy(executable));
    for (int tries = 0; tries < 1000 && !destructions; tries++)
        usleep(10000);
    EXPECT(destructions, 1);
}

void test_fault(void)
{
    CUdeviceptr address;
    OK(append_to(0, stream, 1));
    EXPECT(cuStreamSynchronize(stream), CUDA_ERROR_ILLEGAL_ADDRESS);
    EXPECT(cuStreamSynchronize(other), CUDA_ERROR_ILLEGAL_ADDRESS);
    EXPECT(append(other, 1), CUDA_ERROR_ILLEGAL_ADDRESS);
    EXPECT(cuMemAlloc(&address, 4), CUDA_ERROR_ILLEGAL_ADDRESS);
    OK(cuCtxPushCurrent(context));
    OK(cuCtxPopCurrent(NULL));
}
