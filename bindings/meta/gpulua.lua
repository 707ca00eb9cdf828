---@meta gpulua

-- The module's interface, for lua-language-server and for tools that read it line by line.
--
-- Blank lines separate the entries. Each is a description, then tags of one line each, then at
-- most one line of Lua, which declares the class or the function.
-- A tag's own description follows its `#`. A line such as `-- # Arrays` opens a section.

-- # The module

---Compiles CUDA kernels and runs them, on a GPU or on the CPU. A failure raises an error. Times are
---in seconds, and sizes in bytes.
---@class gpulua
---@field version string # The version of gpulua, such as "0.1.0".
---@field null lightuserdata # The null pointer, for a kernel's parameter or a struct's field.
local gpu = {}

---An object that owns memory or a driver handle. It releases them when it is freed, closed as a
---`<close>` variable, or collected.
---@class gpulua.Resource
local Resource = {}

---Releases the resource now. Freeing it again is harmless, and any other use raises.
function Resource:free() end

-- # dim3

---An immutable size in three dimensions, each in 0..2^32-1. Equal values are the same table key.
---@class gpulua.Dim3
---@field x integer # The first dimension, along which neighbouring threads lie.
---@field y integer # The second dimension.
---@field z integer # The third dimension.
local Dim3 = {}

---Dimensions by name.
---@class gpulua.Axes
---@field x? number # The first dimension.
---@field y? number # The second dimension.
---@field z? number # The third dimension.

---Anything that is accepted as a dim3. Missing dimensions are 1.
---@alias gpulua.Dim3Like gpulua.Dim3|gpulua.Axes|number[]|number

---Makes a dim3 from up to three numbers, a table or another dim3. Missing dimensions are 1.
---@class gpulua.dim3
---@overload fun(x?: gpulua.Dim3Like, y?: number, z?: number): gpulua.Dim3
gpu.dim3 = {}

---Makes a dim3 of one dimension.
---@param x number
---@return gpulua.Dim3
function gpu.dim3.x(x) end

---Makes a dim3 of two dimensions.
---@param x number
---@param y number
---@return gpulua.Dim3
function gpu.dim3.xy(x, y) end

---Makes a dim3. Missing dimensions are 1.
---@param x? number
---@param y? number
---@param z? number
---@return gpulua.Dim3
function gpu.dim3.new(x, y, z) end

---Returns the smallest grid of blocks of this size that covers the extent.
---@param extent gpulua.Dim3Like # In threads.
---@param block gpulua.Dim3Like
---@return gpulua.Dim3
function gpu.grid(extent, block) end

---Returns x * y * z. Raises if that is above 2^63-1.
---@return integer
function Dim3:total() end

---Returns the three dimensions.
---@return integer x
---@return integer y
---@return integer z
function Dim3:unpack() end

---Returns a copy with some dimensions changed.
---@param changes gpulua.Axes
---@return gpulua.Dim3
function Dim3:with(changes) end

-- # Devices

---A family of devices.
---@class gpulua.Platform
---@field name "cuda"|"cpu" # Its name in a specifier.
---@field available boolean # Whether it has a device.
---@field version? string # Its version, if it is available.
---@field reason? string # Why it is not available.

---A GPU, or the CPU.
---@class gpulua.Device
---@field name string # Its product name.
---@field index integer # Its 0-based index within its platform.
---@field platform "cuda"|"cpu" # The name of its platform.
---@field type "gpu"|"cpu" # What kind of processor it is.
---@field info gpulua.Info # Its properties, under OpenCL's names and a few of CUDA's.
---@field attributes gpulua.Info # Every CU_DEVICE_ATTRIBUTE_*, in lower case and without that prefix.
local Device = {}

---A device's memory, in bytes.
---@class gpulua.MemoryUsage
---@field free integer # The memory that the device has left.
---@field total integer # All the memory of the device.
---@field used integer # The memory that arrays occupy.
---@field cached integer # Freed memory that gpulua keeps for later arrays.

---A read-only table of a device's properties, for indexing, `pairs` and `print`. A key that does
---not apply to this device gives nil, and an unknown key raises.
---@class gpulua.Info
---@field [string] any # An integer, a number, a boolean, a string, a list, or a set such as { fma = true }.
local Info = {}

---Lists the platforms, whether or not they are available.
---@return gpulua.Platform[]
function gpu.platforms() end

---Lists the devices that match, GPUs first.
---@param spec? gpulua.DeviceSpec # All devices by default.
---@param platform? string|gpulua.Platform # The only platform to look in.
---@return gpulua.Device[]
function gpu.devices(spec, platform) end

---Returns the first device that matches, and raises if none does.
---@param spec? gpulua.DeviceSpec # The current device by default.
---@return gpulua.Device
function gpu.device(spec) end

---Finds the first device that matches, makes it the current device, and returns it.
---@param spec gpulua.DeviceSpec
---@return gpulua.Device
function gpu.use(spec) end

---Waits for the work on every device, and raises if a kernel faulted.
function gpu.sync() end

---Waits for the work on this device, and raises if a kernel faulted.
function Device:sync() end

---Tells how the device's memory is used.
---@return gpulua.MemoryUsage
function Device:memory() end

---Returns the value of an info key or an attribute, or nil and a reason if this device has none.
---@param key string
---@return any value
---@return string? reason
function Device:query(key) end

---Returns the `version` info key as two numbers.
---@return integer major
---@return integer minor
function Device:version() end

---Returns a plain table of every key that has a value on this device.
---@return table<string, any>
function Info:table() end

-- # Specifiers

---An immutable choice of devices. A method that chooses differently returns a new specifier.
---@class gpulua.Specifier
---@field kind "all"|"first"|"single"|"list"|"indices"|"wrapping_indices"|"type_flags"|"filter" # How it chooses.
local Specifier = {}

---Chooses the devices that pass all the given tests. With `wrapping`, it chooses by index.
---@class gpulua.DeviceFilter
---@field type? string # Type flags, such as "gpu" or "gpu|cpu".
---@field name? string # A part of the device's name.
---@field min_memory? number # The least memory, in bytes.
---@field min_compute? number # The least compute capability, such as 8.0.
---@field wrapping? integer|integer[] # Indices, modulo the number of devices. It cannot be combined with other keys.

---Anything that is accepted as a specifier. A string is "all", "first", type flags such as "gpu|cpu", or
---0-based indices such as "0,2" and "cuda:0".
---@alias gpulua.DeviceSpec gpulua.Specifier|gpulua.Device|gpulua.Device[]|gpulua.DeviceFilter|string|integer|integer[]|fun(device: gpulua.Device): any

---Makes a specifier from a string, a number, a table, a function or a device.
---@param spec? gpulua.DeviceSpec # "first" by default.
---@return gpulua.Specifier
function gpu.specifier(spec) end

---Chooses every device.
---@return gpulua.Specifier
function Specifier:all() end

---Chooses the first device.
---@return gpulua.Specifier
function Specifier:first() end

---Chooses this device.
---@param device gpulua.Device
---@return gpulua.Specifier
function Specifier:single(device) end

---Chooses these devices.
---@param devices gpulua.Device[]
---@return gpulua.Specifier
function Specifier:list(devices) end

---Chooses by 0-based index. An index out of range raises when the devices are listed.
---@param indices integer|integer[]
---@return gpulua.Specifier
function Specifier:indices(indices) end

---Chooses by 0-based index, modulo the number of devices.
---@param indices integer|integer[]
---@return gpulua.Specifier
function Specifier:wrapping_indices(indices) end

---Chooses by type.
---@param flags string # Any of default, cpu, gpu, accelerator, custom and all, with "|" between them.
---@return gpulua.Specifier
function Specifier:type_flags(flags) end

---Lists the devices that the specifier chooses.
---@param platform? string|gpulua.Platform # The only platform to look in.
---@return gpulua.Device[]
function Specifier:to_device_list(platform) end

-- # Compiling

---How to compile.
---@class gpulua.CompileOptions
---@field defines? table<string|integer, number|string|boolean> # Macros, such as { TILE = 16, "DEBUG" }.
---@field include? string|string[] # Folders to search for headers.
---@field headers? table<string, string> # The text of headers, by the name that includes them.
---@field options? string|string[] # NVRTC's options, such as "--use_fast_math".
---@field link? (gpulua.Module|string)[]|gpulua.Module|string # Modules, and .cu, .ptx, .cubin, .ltoir, .fatbin, .o or .a files, to link with.
---@field arch? string # The architecture, such as "sm_90a". The device's own by default.
---@field name? string # What messages call the module.
---@field device? gpulua.DeviceSpec # The device to compile for first. The current one by default.

---Compiled code. If a kernel has the same name as a method, indexing gives the kernel.
---@class gpulua.Module: gpulua.Resource
---@field [string] gpulua.Kernel # A kernel by its name, such as "ns::blur" or "reduce<float, 256>". A template's bare name gives a kernel whose launches deduce its arguments.
local Module = {}

---A `__global__` function. Calling it with a configuration gives a launcher.
---@class gpulua.Kernel: gpulua.Resource
---@field name string # Its name in the source.
---@field module gpulua.Module # The module that it is in.
---@field params gpulua.Parameter[] # Its parameters, in order.
---@field registers integer? # The registers that each thread uses, according to NVIDIA's assembler. On the CPU device it is nil for code that is only PTX.
---@field shared integer # The bytes of static shared memory that each block uses.
---@field local_bytes integer? # The bytes of local memory that each thread uses. It is nil whenever `registers` is nil.
---@field max_threads integer # The most threads that one of its blocks can have.
---@field [string] gpulua.Kernel # For a template, the instantiation with these arguments, such as "float, 256".
---@overload fun(config: gpulua.LaunchConfig): gpulua.Launcher
local Kernel = {}

---A kernel's parameter.
---@class gpulua.Parameter
---@field name string # Its name in the source.
---@field type string # Its C type, such as "const float *".

---A pointer to a `__device__` function, as read from a global or an array. It can be passed to its
---module's kernels, stored and compared.
---@class gpulua.FunctionPointer

---How to compile, and whether to wait.
---@class gpulua.ModuleOptions: gpulua.CompileOptions
---@field wait? boolean # If false, the compile runs in the background, and the result is a CompileJob.

---A compile in the background. Freeing it stops the compile.
---@class gpulua.CompileJob: gpulua.Resource
local CompileJob = {}

---Returns whether the compile has ended, well or badly. It does not wait.
---@return boolean
function CompileJob:ready() end

---Yields the coroutine until the compile has ended, and returns the module or raises the compile's
---error. Outside a coroutine it waits.
---@return gpulua.Module
function CompileJob:await() end

---Compiles CUDA source. If the source is a string literal, errors name its Lua file and line.
---@param source string
---@param options? gpulua.ModuleOptions
---@return gpulua.Module
---@overload fun(source: string, options: { wait: false }): gpulua.CompileJob
function gpu.compile(source, options) end

---Compiles a .cu file, or loads a .ptx, .cubin or .fatbin file. A pack can stand in for a .cu file.
---@param path string # Relative to the calling script, and then to the current folder.
---@param options? gpulua.ModuleOptions
---@return gpulua.Module
---@overload fun(path: string, options: { wait: false }): gpulua.CompileJob
function gpu.load(path, options) end

---Compiles CUDA source, and returns its only kernel, or else its only kernel template.
---@param source string
---@param options? gpulua.CompileOptions
---@return gpulua.Kernel
function gpu.kernel(source, options) end

---Lists the names of the module's kernels.
---@return string[]
function Module:kernels() end

---Lists the module's kernel templates, such as "reduce<T, N>".
---@return string[]
function Module:templates() end

---Returns the module's PTX. Raises for a module that was loaded from a cubin.
---@return string
function Module:ptx() end

---Returns the module's machine code, as the bytes of a .cubin file.
---@return string
function Module:cubin() end

---Returns the compiler's warnings.
---@return string
function Module:log() end

---How to reload.
---@class gpulua.ReloadOptions
---@field wait? boolean # If false, the compile runs in the background, and a later call switches to the new code.
---@field source? string # A new text for the module, which counts as an edit.

---Compiles the module again if its file, its text or a header has changed. Its kernels, launchers and
---globals stay valid. A failure that is not the source's fault raises, and the next call tries again.
---@param options? gpulua.ReloadOptions
---@return boolean? # True if the new code is in use, false if nothing has changed, nil if it does not compile.
---@return string? # The error, after which the old code stays in use.
function Module:reload(options) end

---Returns an array over a `__device__` or `__constant__` variable, typed and shaped as declared.
---@param name string
---@return gpulua.Array # It has one element if the variable is not a C array.
function Module:global(name) end

---Returns the dtype for a type that the source declares, with the compiler's layout.
---@param name string
---@return gpulua.Dtype
function Module:type(name) end

---Returns the kernel's part of the module's PTX. Raises for a kernel that was loaded from a cubin.
---@return string
function Kernel:ptx() end

---Tells how well blocks of this size fill a multiprocessor.
---@param block gpulua.Dim3Like
---@param shared? number # The bytes of dynamic shared memory for each block.
---@return number fraction # The share of the warp slots in use, from 0 to 1.
---@return integer blocks # How many blocks fit on a multiprocessor at once.
function Kernel:occupancy(block, shared) end

-- # Launching

---What CUDA puts in `<<< >>>`. It needs either `grid` and `block`, or `threads`.
---@class gpulua.LaunchConfig
---@field [1]? gpulua.Dim3Like # The same as grid.
---@field [2]? gpulua.Dim3Like # The same as block.
---@field [3]? number # The same as shared.
---@field [4]? gpulua.Stream # The same as stream.
---@field grid? gpulua.Dim3Like # The blocks to launch. An empty grid launches nothing.
---@field block? gpulua.Dim3Like # The threads in each block. With `threads`, gpulua chooses it by default.
---@field shared? number # The bytes of dynamic shared memory for each block.
---@field stream? gpulua.Stream # The current stream by default.
---@field threads? gpulua.Dim3Like|gpulua.Array # Launches enough blocks for this many threads. For an array, its last axis is x.
---@field cooperative? boolean # Whether the whole grid may synchronise.
---@field cluster? gpulua.Dim3Like # The blocks in each cluster.

---A kernel with its configuration, which can be kept and reused. Calling it checks the arguments
---against the kernel's parameters, and launches the kernel without waiting for it.
---@class gpulua.Launcher
---@overload fun(...: any)

---Runs fn and returns its results. Its launches go to the GPU together, which changes only the speed.
---@param fn function
---@param ... any # The arguments of fn.
---@return any ...
function gpu.batch(fn, ...) end

-- # Arrays

---The type of an array's elements.
---@class gpulua.Dtype
---@field name string # Such as "float32" or "Particle".
---@field size integer # The bytes of one element.
---@field fields gpulua.Field[] # The members of a struct or a vector.

---A member of a struct or a vector.
---@class gpulua.Field
---@field name string # Its name in the source.
---@field type string # Its C type.
---@field dtype gpulua.Dtype # Its type as a dtype.
---@field offset integer # Its distance from the start of the element, in bytes.
---@field size integer # Its size in bytes.

---Anything that is accepted as a dtype. A name is bool, int8 to int64, uint8 to uint64, float8_e4m3,
---float8_e5m2, float16, bfloat16, float32, float64, complex64, complex128,
---a C spelling such as "unsigned char", or a vector such as "float4".
---@alias gpulua.DtypeLike gpulua.Dtype|string

---A length, or the length of each axis with the outermost first.
---@alias gpulua.Shape number|number[]

---Where to put an array. This table may also be passed in place of the dtype.
---@class gpulua.ArrayOptions
---@field device? gpulua.DeviceSpec # The current device by default.
---@field memory? "device"|"pinned" # Copies to and from pinned host memory are asynchronous.

---An array is row-major and 1-based. `#a` is the length of its first axis. Reading past the end
---gives nil, and writing past it raises. `a[{ { 2, -2 }, 3 }]` is a view, with an index, a range
---`{ first, last [, step] }` or `{}` for each axis, and `a[mask]` copies the elements where a bool
---array is true; both can be assigned to. Operators work on each element, and broadcast.
---@class gpulua.Array: gpulua.Resource
---@field shape integer[] # The length of each axis, with the outermost first.
---@field dtype gpulua.Dtype # The type of its elements.
---@field size integer # The number of elements.
---@field bytes integer # The bytes of all its elements.
---@field strides integer[] # For each axis, the bytes from one position to the next.
---@field contiguous boolean # Whether its elements follow each other in row-major order, as a kernel's pointer needs.
---@field device gpulua.Device # The device that it is on.
---@field memory "device"|"pinned" # The kind of memory that it is in.
---@field pointer integer # The address of a contiguous array. Holding it does not keep the array alive.
---@field [integer] any # A value, or a view of a row, a struct or a vector.
---@operator len: integer
local Array = {}

---A view of one struct or vector in an array. Writes reach the device, and `pairs` lists its members.
---@class gpulua.Element
---@field [string] any # A member, by its name.
local Element = {}

---Returns the element's members as a plain table.
---@return table
function Element:table() end

---Makes an array from a table, whose nesting gives the shape.
---@param contents table
---@param dtype? gpulua.DtypeLike|gpulua.ArrayOptions # float32 by default.
---@param options? gpulua.ArrayOptions
---@return gpulua.Array
function gpu.array(contents, dtype, options) end

---Makes an array whose contents are undefined.
---@param shape gpulua.Shape
---@param dtype? gpulua.DtypeLike|gpulua.ArrayOptions # float32 by default.
---@param options? gpulua.ArrayOptions
---@return gpulua.Array
function gpu.empty(shape, dtype, options) end

---Makes an array of zeros.
---@param shape gpulua.Shape
---@param dtype? gpulua.DtypeLike|gpulua.ArrayOptions # float32 by default.
---@param options? gpulua.ArrayOptions
---@return gpulua.Array
function gpu.zeros(shape, dtype, options) end

---Makes an array with one value in every element.
---@param shape gpulua.Shape
---@param value any
---@param dtype? gpulua.DtypeLike|gpulua.ArrayOptions # float32 by default.
---@param options? gpulua.ArrayOptions
---@return gpulua.Array
function gpu.full(shape, value, dtype, options) end

---Makes the array 0, 1, ..., n - 1.
---@param n number
---@param dtype? gpulua.DtypeLike|gpulua.ArrayOptions # float32 by default.
---@param options? gpulua.ArrayOptions
---@return gpulua.Array
function gpu.range(n, dtype, options) end

---Makes `count` evenly spaced values from `first` to `last`. An integer dtype rounds them down.
---@param first number
---@param last number
---@param count number
---@param dtype? gpulua.DtypeLike|gpulua.ArrayOptions # float32 by default.
---@param options? gpulua.ArrayOptions
---@return gpulua.Array
function gpu.linspace(first, last, count, dtype, options) end

---Joins arrays along an axis, into a new array whose dtype holds all of theirs.
---@param list gpulua.Array[] # Their shapes may differ only on that axis.
---@param axis? number # 1 by default, and -1 is the last.
---@return gpulua.Array
function gpu.concat(list, axis) end

---Makes an array from the bytes of its elements.
---@param bytes string
---@param dtype gpulua.DtypeLike
---@param shape? gpulua.Shape # One axis by default.
---@param options? gpulua.ArrayOptions
---@return gpulua.Array
function gpu.frombytes(bytes, dtype, shape, options) end

---Returns a view of a part of the first axis. A negative index counts from the end.
---@param first number
---@param last? number # Inclusive. The end by default.
---@return gpulua.Array
function Array:slice(first, last) end

---Returns a view of the same elements in another shape. It raises if that would take a copy.
---@param shape gpulua.Shape # One axis may be -1, for whatever is left.
---@return gpulua.Array
function Array:reshape(shape) end

---Returns a view with the axes in another order. `a:permute { 2, 1 }` is a matrix's transpose.
---@param order number[] # For each new axis, the old one. -1 is the last.
---@return gpulua.Array
function Array:permute(order) end

---Returns a read-only view that repeats the array, by broadcasting it to a shape.
---@param shape gpulua.Shape
---@return gpulua.Array
function Array:expand(shape) end

---Returns a view of one field of every struct, vector or complex number.
---@param name string # A field that is a C array adds its axes.
---@return gpulua.Array
function Array:field(name) end

---Returns a view of the same bytes as another dtype. The last axis grows or shrinks to fit.
---@param dtype gpulua.DtypeLike
---@return gpulua.Array
function Array:view(dtype) end

---Reads the array into nested tables.
---@return any # The value itself for an array with no axes.
function Array:table() end

---Reads the array's bytes.
---@return string
function Array:string() end

---Overwrites the array's contents, and returns the array.
---@param source gpulua.Array|any[]|string # An array of the same dtype, a nested or flat table, or bytes.
---@return gpulua.Array
function Array:copy(source) end

---Stores one value in every element, and returns the array.
---@param value any
---@return gpulua.Array
function Array:fill(value) end

---Returns a copy on the same device, in the same kind of memory.
---@return gpulua.Array
function Array:clone() end

---Returns a copy in a device's memory.
---@param device gpulua.DeviceSpec
---@return gpulua.Array
function Array:to(device) end

-- # Streams and events

---How to make a stream.
---@class gpulua.StreamOptions
---@field priority? integer # As in CUDA, a lower number runs sooner. 0 by default.
---@field device? gpulua.DeviceSpec # The current device by default.

---A queue of work that runs in order. Only events order it against other streams made this way.
---@class gpulua.Stream: gpulua.Resource
---@field device gpulua.Device # The device that it is on.
---@field priority integer # As in CUDA, a lower number runs sooner.
local Stream = {}

---A point in a stream's work.
---@class gpulua.Event: gpulua.Resource
local Event = {}

---Makes a stream.
---@param options? gpulua.StreamOptions
---@return gpulua.Stream
function gpu.stream(options) end

---Records an event after the work so far on the current stream.
---@return gpulua.Event
function gpu.record() end

---Runs fn with this stream as the coroutine's current stream, and returns its results.
---@param fn function
---@param ... any # The arguments of fn.
---@return any ...
function Stream:run(fn, ...) end

---Waits for the stream's work.
function Stream:sync() end

---Tells whether the stream's work is done, without waiting.
---@return boolean
function Stream:done() end

---Holds the stream's later work back until the event is done, or the semaphore has reached the value. The script does not wait.
---@param event gpulua.Event|gpulua.Semaphore
---@param value? integer # Needed with a semaphore.
function Stream:wait(event, value) end

---Sets the semaphore to the value once the stream's work so far is done. The script does not wait.
---@param semaphore gpulua.Semaphore
---@param value integer # Higher than the semaphore's value at that time.
function Stream:signal(semaphore, value) end

---Records an event after the stream's work so far.
---@return gpulua.Event
function Stream:record() end

---Waits for the work before the event.
function Event:sync() end

---Tells whether the work before the event is done, without waiting.
---@return boolean
function Event:done() end

---Returns the device's time from this event to a later one, in seconds.
---@param later gpulua.Event
---@return number
function Event:elapsed(later) end

---Yields the coroutine until the work before the event is done. Outside a coroutine it waits.
function Event:await() end

return gpu
