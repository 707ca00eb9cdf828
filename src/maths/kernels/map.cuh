// What the kernels that store a formula's values share.
#pragma once

#include "gpulua_maths/formula.cuh"

namespace gpulua
{

using Result = GPULUA_RESULT;
using Output = GPULUA_OUTPUT<Result>;

// The host reads this from the kernel's signature: see maths_value_type.
using ValueType = Choose<!is_same<Unsettled, Value>, void,
                         Choose<is_complex<Value>, float2, Choose<is_number<Value>, Value, float>>>;

template <int width> __forceinline__ Result result_of(const Inputs<width> &inputs, int lane)
{
    return convert<Result, GPULUA_SATURATES>(evaluate(inputs, lane));
}

} // namespace gpulua
