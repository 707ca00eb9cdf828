#include "interpreter/operations.h"

enum {
    ROWS_NO,
    ROWS_U32,
    ROWS_W,
    ROWS_S32 = ROWS_U32,
    ROWS_F32 = ROWS_U32,
    ROWS_U64 = ROWS_W,
    ROWS_S64 = ROWS_W,
    ROWS_F64 = ROWS_W,
};

#define AS_LANE_INFO(name, result, a, b, c, value) \
    [OP_##name] = { { ROWS_##result, ROWS_##a, ROWS_##b, ROWS_##c }, FLOW_GOES_ON },
#define AS_BRANCH_INFO(name, ...) [OP_##name] = { { [SOURCE_A] = 1 }, FLOW_BRANCHES },
#define AS_WARP_INFO(name, handler, flow, ...) [OP_##name] = { { __VA_ARGS__ }, FLOW_##flow },

const OperationInfo operation_info[OP_COUNT] = { VECTOR_OPERATIONS(AS_LANE_INFO) SCALAR_OPERATIONS(
    AS_LANE_INFO) BRANCH_OPERATIONS(AS_BRANCH_INFO) WARP_OPERATIONS(AS_WARP_INFO) };
