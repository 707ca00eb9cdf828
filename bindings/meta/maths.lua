---@meta

-- In the format that gpulua.lua describes.

-- # Array maths

---@class gpulua
local gpu = {}

---@class gpulua.Array
---@operator add(gpulua.Array|number|table): gpulua.Array
---@operator sub(gpulua.Array|number|table): gpulua.Array
---@operator mul(gpulua.Array|number|table): gpulua.Array
---@operator div(gpulua.Array|number|table): gpulua.Array
---@operator pow(gpulua.Array|number|table): gpulua.Array
---@operator mod(gpulua.Array|number): gpulua.Array
---@operator idiv(gpulua.Array|number): gpulua.Array
---@operator band(gpulua.Array|integer|boolean): gpulua.Array
---@operator bor(gpulua.Array|integer|boolean): gpulua.Array
---@operator bxor(gpulua.Array|integer|boolean): gpulua.Array
---@operator shl(gpulua.Array|integer): gpulua.Array
---@operator shr(gpulua.Array|integer): gpulua.Array
---@operator bnot: gpulua.Array
---@operator unm: gpulua.Array
local Array = {}

---Where a map's result goes.
---@class gpulua.MapOptions
---@field dtype? gpulua.DtypeLike # The result's dtype, whose width the expression computes in. The default holds the inputs and the expression's value.
---@field out? gpulua.Array # An array to write to, which may be one of the inputs.

---Evaluates a CUDA C++ expression for every element, in one kernel. `i` is the 0-based index.
---@param expression string # Such as "a * x + sinf(y)".
---@param inputs? table<string, gpulua.Array|number|boolean|table> # The arrays are on one device, and their shapes broadcast.
---@param options? gpulua.MapOptions
---@return gpulua.Array
function gpu.map(expression, inputs, options) end

---How to reduce an expression's values.
---@class gpulua.ReduceOptions
---@field op? "sum"|"mean"|"min"|"max" # The sum by default.
---@field keep? boolean # Gives an array of one element, and so does not wait for the device.

---Reduces an expression, written as for gpu.map, to one number. Signed integers are widened to 64 bits, except in hashes.
---@param expression string
---@param inputs table<string, gpulua.Array|number|boolean>
---@param options? gpulua.ReduceOptions
---@return any
function gpu.reduce(expression, inputs, options) end

---Runs fn and returns its results. Within it, element-wise operations join the kernel of whatever uses them, and give the same bits. An array that it makes but does not return may be unusable afterwards.
---@param fn function
---@param ... any # The arguments of fn.
---@return any ...
function gpu.fuse(fn, ...) end

---Gives the absolute values. Those of complex numbers are real.
---@param a gpulua.Array
---@return gpulua.Array
function gpu.abs(a) end

---Gives the square roots, as floats.
---@param a gpulua.Array
---@return gpulua.Array
function gpu.sqrt(a) end

---Gives e to the power of each element.
---@param a gpulua.Array
---@return gpulua.Array
function gpu.exp(a) end

---Gives the natural logarithms.
---@param a gpulua.Array
---@return gpulua.Array
function gpu.log(a) end

---Gives the sines of angles in radians.
---@param a gpulua.Array
---@return gpulua.Array
function gpu.sin(a) end

---Gives the cosines of angles in radians.
---@param a gpulua.Array
---@return gpulua.Array
function gpu.cos(a) end

---Gives the hyperbolic tangents.
---@param a gpulua.Array
---@return gpulua.Array
function gpu.tanh(a) end

---Gives the error function of each element.
---@param a gpulua.Array
---@return gpulua.Array
function gpu.erf(a) end

---Rounds down, and keeps the dtype.
---@param a gpulua.Array
---@return gpulua.Array
function gpu.floor(a) end

---Rounds up, and keeps the dtype.
---@param a gpulua.Array
---@return gpulua.Array
function gpu.ceil(a) end

---Rounds to the nearest whole number, or in a tie to the even one, and keeps the dtype.
---@param a gpulua.Array
---@return gpulua.Array
function gpu.round(a) end

---Gives a bool array that is true where an element is NaN.
---@param a gpulua.Array
---@return gpulua.Array
function gpu.isnan(a) end

---Gives the complex conjugates. A real array gives a copy.
---@param a gpulua.Array
---@return gpulua.Array
function gpu.conj(a) end

---Gives the lesser of each pair of elements, or NaN if either is one.
---@param a gpulua.Array|number
---@param b gpulua.Array|number
---@return gpulua.Array
function gpu.minimum(a, b) end

---Gives the greater of each pair of elements, or NaN if either is one.
---@param a gpulua.Array|number
---@param b gpulua.Array|number
---@return gpulua.Array
function gpu.maximum(a, b) end

---Gives gpu.minimum(gpu.maximum(a, low), high).
---@param a gpulua.Array|number
---@param low gpulua.Array|number
---@param high gpulua.Array|number
---@return gpulua.Array
function gpu.clamp(a, low, high) end

---Gives the element of `a` where the mask is true, and that of `b` elsewhere.
---@param mask gpulua.Array # Its dtype is bool.
---@param a gpulua.Array|number|boolean|table
---@param b gpulua.Array|number|boolean|table
---@return gpulua.Array
function gpu.where(mask, a, b) end

---What to draw, and where to put it.
---@class gpulua.RandomOptions: gpulua.ArrayOptions
---@field seed? integer # One seed gives the same values on every device, to rounding. Without a seed they differ each time, so a host's stream capture needs one.
---@field normal? boolean # Draws from the standard normal distribution.
---@field min? number # The least value; 0 by default.
---@field max? number # Floats stay below it, and it is 1 by default. Integers may equal it, and it is the dtype's largest by default.

---Makes an array of random numbers, uniform by default.
---@param shape gpulua.Shape
---@param dtype? gpulua.DtypeLike|gpulua.RandomOptions # float32 by default.
---@param options? gpulua.RandomOptions
---@return gpulua.Array
function gpu.random(shape, dtype, options) end

---A product's dtype, and where it goes.
---@class gpulua.MatmulOptions
---@field dtype? gpulua.DtypeLike # The result's dtype, such as float32 for float16 operands.
---@field out? gpulua.Array # An array of the product's shape and dtype.

---Multiplies two matrices, or a matrix and a vector. Axes before the last two are a batch, which broadcasts. It uses cuBLAS if that is installed.
---@param a gpulua.Array
---@param b gpulua.Array
---@param options? gpulua.MatmulOptions
---@return gpulua.Array
function gpu.matmul(a, b, options) end

---The test that each pair of elements must pass: |a - b| <= atol + rtol * |b|. The defaults suit the less precise dtype.
---@class gpulua.Tolerances
---@field rtol? number # The relative tolerance.
---@field atol? number # The absolute tolerance.

---Compares two arrays. NaN and different shapes are never close.
---@param a gpulua.Array
---@param b gpulua.Array|any[]
---@param options? gpulua.Tolerances
---@return boolean
---@return string? # If they differ, how many elements do, and the worst.
function gpu.allclose(a, b, options) end

---Gives a converted copy. Values that an integer dtype cannot hold saturate, and NaN becomes 0.
---@param dtype gpulua.DtypeLike
---@return gpulua.Array
function Array:astype(dtype) end

---Gives a bool array that is true where an element is less than the other.
---@param other gpulua.Array|number|boolean
---@return gpulua.Array
function Array:lt(other) end

---Gives a bool array that is true where an element is at most the other.
---@param other gpulua.Array|number|boolean
---@return gpulua.Array
function Array:le(other) end

---Gives a bool array that is true where an element is greater than the other.
---@param other gpulua.Array|number|boolean
---@return gpulua.Array
function Array:gt(other) end

---Gives a bool array that is true where an element is at least the other.
---@param other gpulua.Array|number|boolean
---@return gpulua.Array
function Array:ge(other) end

---Gives a bool array that is true where an element is equal to the other.
---@param other gpulua.Array|number|boolean|table
---@return gpulua.Array
function Array:eq(other) end

---Gives a bool array that is true where an element is not equal to the other.
---@param other gpulua.Array|number|boolean|table
---@return gpulua.Array
function Array:ne(other) end

---The shape of a reduction's result.
---@class gpulua.KeepOptions
---@field keep? boolean # Keeps the reduced axes, with a length of 1. The result is then always an array, and the call does not wait for the device.

---The shape of the result, and how positions are counted.
---@class gpulua.ExtremeOptions: gpulua.KeepOptions
---@field base? 0|1 # The first position; 1 by default.

---Adds the elements up: integers in 64 bits, and floats about as accurately as doubles would.
---@param axis? number|gpulua.KeepOptions # From 1; -1 is the last. The result lacks that axis: it is an array, or for a vector a Lua value.
---@param options? gpulua.KeepOptions
---@return any
function Array:sum(axis, options) end

---Gives the mean, as a float.
---@param axis? number|gpulua.KeepOptions # From 1; -1 is the last. The result lacks that axis: it is an array, or for a vector a Lua value.
---@param options? gpulua.KeepOptions
---@return any
function Array:mean(axis, options) end

---Gives the variance: the mean of the squared distances from the mean.
---@param axis? number|gpulua.KeepOptions # From 1; -1 is the last. The result lacks that axis: it is an array, or for a vector a Lua value.
---@param options? gpulua.KeepOptions
---@return any
function Array:var(axis, options) end

---Gives the standard deviation, which is the square root of a:var().
---@param axis? number|gpulua.KeepOptions # From 1; -1 is the last. The result lacks that axis: it is an array, or for a vector a Lua value.
---@param options? gpulua.KeepOptions
---@return any
function Array:std(axis, options) end

---Gives the least element, or NaN if any element is NaN.
---@param axis? number|gpulua.KeepOptions # From 1; -1 is the last. The result lacks that axis: it is an array, or for a vector a Lua value.
---@param options? gpulua.KeepOptions
---@return any
function Array:min(axis, options) end

---Gives the greatest element, or NaN if any element is NaN.
---@param axis? number|gpulua.KeepOptions # From 1; -1 is the last. The result lacks that axis: it is an array, or for a vector a Lua value.
---@param options? gpulua.KeepOptions
---@return any
function Array:max(axis, options) end

---Gives the position of the first least element, or of the first NaN. With no axis it counts in row-major order.
---@param axis? number|gpulua.ExtremeOptions # From 1; -1 is the last. The result lacks that axis: it is an array, or for a vector a Lua value.
---@param options? gpulua.ExtremeOptions
---@return any
function Array:argmin(axis, options) end

---Gives the position of the first greatest element, or of the first NaN. With no axis it counts in row-major order.
---@param axis? number|gpulua.ExtremeOptions # From 1; -1 is the last. The result lacks that axis: it is an array, or for a vector a Lua value.
---@param options? gpulua.ExtremeOptions
---@return any
function Array:argmax(axis, options) end

---Gives whether some element is not zero.
---@param axis? number|gpulua.KeepOptions # From 1; -1 is the last. The result lacks that axis: it is an array, or for a vector a Lua value.
---@param options? gpulua.KeepOptions
---@return any
function Array:any(axis, options) end

---Gives whether no element is zero.
---@param axis? number|gpulua.KeepOptions # From 1; -1 is the last. The result lacks that axis: it is an array, or for a vector a Lua value.
---@param options? gpulua.KeepOptions
---@return any
function Array:all(axis, options) end

---Gives the sum of the products of its elements with those of an array of the same shape.
---@param other gpulua.Array
---@param options? gpulua.KeepOptions
---@return any
function Array:dot(other, options) end

---Gives a copy of a matrix with its axes swapped.
---@return gpulua.Array
function Array:transpose() end
