#include "interpreter/operations.h"

#define AS_LANE_INFO(name, result, a, b, c, value)                                           \
    [OP_##name] = { .rows = { TYPE_ROWS(result), TYPE_ROWS(a), TYPE_ROWS(b), TYPE_ROWS(c) }, \
                    .reads_f32 = OPERAND_##a == OPERAND_F32 },
#define AS_BRANCH_INFO(name, ...) [OP_##name] = { .rows[SOURCE_A] = 1, .flow = FLOW_BRANCHES },
#define AS_WARP_INFO(name, handler, goes, ...) \
    [OP_##name] = { .rows = { __VA_ARGS__ }, .flow = FLOW_##goes },

/* clang-format off */
const OperationInfo operation_info[OP_COUNT] = {
    VECTOR_OPERATIONS(AS_LANE_INFO)
    SCALAR_OPERATIONS(AS_LANE_INFO)
    BRANCH_OPERATIONS(AS_BRANCH_INFO)
    WARP_OPERATIONS(AS_WARP_INFO)
};
/* clang-format on */
