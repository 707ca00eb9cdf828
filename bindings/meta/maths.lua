---@meta

-- In the format that gpulua.lua describes.

-- # Array maths

---@class gpulua
local gpu = {}

---@class gpulua.Array
---@operator add(gpulua.Array|number): gpulua.Array
---@operator sub(gpulua.Array|number): gpulua.Array
---@operator mul(gpulua.Array|number): gpulua.Array
---@operator div(gpulua.Array|number): gpulua.Array
---@operator pow(gpulua.Array|number): gpulua.Array
---@operator unm: gpulua.Array
local Array = {}

---Where a map's result goes.
---@class gpulua.MapOptions
---@field dtype? gpulua.DtypeLike # The result's dtype, whose width the expression computes in. The default holds the inputs and the expression's value.
---@field out? gpulua.Array # An array to write to, which may be one of the inputs.

---Evaluates a CUDA C++ expression for every element, in one kernel. `i` is the 0-based index.
---@param expression string # Such as "a * x + sinf(y)".
---@param inputs? table<string, gpulua.Array|number|boolean> # The arrays have one shape and device.
---@param options? gpulua.MapOptions
---@return gpulua.Array
function gpu.map(expression, inputs, options) end

---How to reduce an expression's values.
---@class gpulua.ReduceOptions
---@field op? "sum"|"mean"|"min"|"max" # The sum by default.

---Reduces an expression, written as for gpu.map, to one number. Signed integers are widened to 64 bits, except in hashes.
---@param expression string
---@param inputs table<string, gpulua.Array|number|boolean>
---@param options? gpulua.ReduceOptions
---@return number
function gpu.reduce(expression, inputs, options) end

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

---Adds the elements up: integers in 64 bits, and floats about as accurately as doubles would.
---@param axis? number # From 1; -1 is the last. If it is given, the result is an array without that axis.
---@return any
function Array:sum(axis) end

---Gives the mean, as a float.
---@param axis? number # From 1; -1 is the last. If it is given, the result is an array without that axis.
---@return any
function Array:mean(axis) end

---Gives the least element, or NaN if any element is NaN.
---@param axis? number # From 1; -1 is the last. If it is given, the result is an array without that axis.
---@return any
function Array:min(axis) end

---Gives the greatest element, or NaN if any element is NaN.
---@param axis? number # From 1; -1 is the last. If it is given, the result is an array without that axis.
---@return any
function Array:max(axis) end

---Gives the sum of the products of its elements with those of an array of the same shape.
---@param other gpulua.Array
---@return number
function Array:dot(other) end

---Gives a copy of a matrix with its axes swapped.
---@return gpulua.Array
function Array:transpose() end
