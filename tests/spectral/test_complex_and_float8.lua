-- The complex dtypes and the 8-bit floats: their values, their promotion, and kernels that take them.

local gpu = require "gpulua"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises

local T = {}

-- `largest` is the code of the largest finite value, and `overflow` that of anything beyond it.
local FLOAT8 = {
  float8_e4m3 = { fractions = 8, bias = 7, largest = 0x7e, overflow = 0x7e },
  float8_e5m2 = { fractions = 4, bias = 15, largest = 0x7b, overflow = 0x7c },
}

local function value_of(format, code)
  local exponent, fraction = math.floor(code / format.fractions), code % format.fractions
  local significand = (exponent > 0 and 1 or 0) + fraction / format.fractions
  return significand * 2 ^ (math.max(exponent, 1) - format.bias)
end

-- Every value, every tie, and the doubles on both sides of each tie, with the codes that they give.
local function rounding_cases(format)
  local values, codes = { math.huge, 1e300, 1e-300 }, { format.overflow, format.overflow, 0 }
  for code = 0, format.largest do
    local tie = (value_of(format, code) + value_of(format, code + 1)) / 2
    local above = code < format.largest and code + 1 or format.overflow
    for value, rounded in pairs {
      [value_of(format, code)] = code,
      [tie * (1 - 2 ^ -40)] = code,
      [tie] = code % 2 == 0 and code or above,
      [tie * (1 + 2 ^ -40)] = above,
    } do
      values[#values + 1], codes[#codes + 1] = value, rounded
      if value ~= 0 then
        values[#values + 1], codes[#codes + 1] = -value, rounded + 0x80
      end
    end
  end
  return values, codes
end

function T.test_float8_rounds_once_to_even()
  for dtype, format in pairs(FLOAT8) do
    local values, codes = rounding_cases(format)
    lu.assertEquals(gpu.array(values, dtype):view("uint8"):table(), codes, dtype)
    lu.assertEquals(gpu.array(values, "float64"):astype(dtype):view("uint8"):table(), codes, dtype)
  end
end

function T.test_every_float8_is_read()
  for dtype, format in pairs(FLOAT8) do
    local all = gpu.range(256, "uint8"):view(dtype)
    for _, values in ipairs { all:table(), all:astype("float32"):table() } do
      for code = 0, 0x7f do
        if code > math.max(format.largest, format.overflow) then
          lu.assertNaN(values[code + 1])
        else
          local expected = code > format.largest and math.huge or value_of(format, code)
          lu.assertEquals({ values[code + 1], values[code + 0x81] }, { expected, -expected })
        end
      end
    end
  end
end

function T.test_promotion()
  local cases = [[
    float8_e4m3 float8_e4m3 float8_e4m3; float8_e4m3 float8_e5m2 float16; float8_e5m2 int8 float16;
    float8_e4m3 bfloat16 bfloat16; complex64 int16 complex64; complex64 int32 complex128;
    complex64 float16 complex64; complex64 float64 complex128; complex128 complex64 complex128;]]
  for a, b, expected in cases:gmatch "(%S+) (%S+) (%S+);" do
    local product = gpu.matmul(gpu.zeros({ 0, 0 }, a), gpu.zeros({ 0, 0 }, b))
    lu.assertEquals(product.dtype.name, expected, a .. " with " .. b)
  end
end

function T.test_complex_elements()
  local z = gpu.array({ { re = 1, im = -2 }, 3 }, "complex64")
  lu.assertEquals(z:table(), { { re = 1, im = -2 }, { re = 3, im = 0 } })
  z[2] = { re = 0.5, im = 4 }
  z[1].im = 6
  lu.assertEquals(tostring(z), "complex64[2] {{re = 1, im = 6}, {re = 0.5, im = 4}}")
  lu.assertEquals(z:field("im"):table(), { 6, 4 })
  lu.assertEquals(gpu.array({ { 1, 2 } }, "complex128").shape, { 1, 2 })
  raises(function()
    z[1] = { re = 1 }
  end, "field 'im' of complex64 is missing")
end

local module = support.lazy_module [[
#include <cuComplex.h>
#include <cuda/std/complex>
#include <cuda_fp8.h>
__global__ void c_style(cuComplex *z, cuComplex factor) { *z = cuCmulf(*z, factor); }
__global__ void standard(cuda::std::complex<double> *z, cuda::std::complex<double> term) { *z += term; }
__global__ void bytes(const __nv_fp8_e4m3 *x, __nv_fp8_e5m2 y, __nv_fp8_e4m3 z, float *out) {
  *out = float(*x) + float(y) + float(z);
}
]]

function T.test_kernels_take_complex_numbers()
  local single, double = gpu.full(1, { 1, 2 }, "complex64"), gpu.full(1, { 1, 2 }, "complex128")
  module().c_style { 1, 1 }(single, { re = 0, im = 1 })
  module().standard { 1, 1 }(double, { re = 10, im = 20 })
  lu.assertEquals(single:table(), { { re = -2, im = 1 } })
  lu.assertEquals(double:table(), { { re = 11, im = 22 } })
  raises(function()
    module().c_style { 1, 1 }(double, { 0, 1 })
  end, "complex128[1]")
  raises(function()
    module().standard { 1, 1 }(single, 0)
  end, "complex64[1]")
end

function T.test_kernels_take_float8()
  local x, out = gpu.array({ 1.125 }, "float8_e4m3"), gpu.zeros(1)
  module().bytes { 1, 1 }(x, 1024, -448, out)
  lu.assertEquals(out[1], 577.125)
  raises(function()
    module().bytes { 1, 1 }(x, 0, 500, out)
  end, "out of its range")
end

return T
