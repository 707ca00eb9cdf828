---@meta

-- In the format that gpulua.lua describes.

-- # Sorting and selecting

---@class gpulua.Array
local Array = {}

---The direction of a sort.
---@class gpulua.SortOptions
---@field descending? boolean # Puts the largest first. NaN still comes last.

---How positions are counted.
---@class gpulua.PositionOptions
---@field base? 0|1 # The first element's position: 1 by default, or 0 as in a kernel.

---The direction of a sort, and how its positions are counted.
---@class gpulua.ArgsortOptions: gpulua.SortOptions, gpulua.PositionOptions

---Returns a copy that is sorted along an axis. Equal elements keep their order, and NaN comes last.
---@param axis? integer|gpulua.SortOptions # The last by default.
---@param options? gpulua.SortOptions
---@return gpulua.Array
function Array:sort(axis, options) end

---Returns the int64 positions along an axis that would sort the array, as a:sort does.
---@param axis? integer|gpulua.ArgsortOptions # The last by default.
---@param options? gpulua.ArgsortOptions
---@return gpulua.Array
function Array:argsort(axis, options) end

---Returns the running sums along an axis, in the dtype that a:sum(axis) gives. Every run gives the same bits.
---@param axis? integer # Without one, the result is flat and runs through all the elements.
---@return gpulua.Array
function Array:cumsum(axis) end

---Counts the elements in bins of equal width, as int64. NaN and elements outside the range are left out.
---@param bins integer # How many bins.
---@param min number # Where the first bin starts.
---@param max number # Where the last bin ends; that bin includes it.
---@return gpulua.Array
function Array:histogram(bins, min, max) end

---Copies the elements at some positions on an axis. A position that is out of range raises by the next synchronisation.
---@param positions gpulua.Array|table # Integers, in any shape. Their axes replace the one that they are on.
---@param axis? integer|gpulua.PositionOptions # Without one, positions count all the elements in row-major order.
---@param options? gpulua.PositionOptions
---@return gpulua.Array
function Array:take(positions, axis, options) end

---Returns the int64 positions of the elements that are not zero, in one array for each axis. It waits for the device.
---@param options? gpulua.PositionOptions
---@return gpulua.Array ...
function Array:nonzero(options) end
