---@meta

-- In the format that gpulua.lua describes.

-- # Examining a launch

---@class gpulua.Launcher
local Launcher = {}

---Runs the launch on the CPU device, on copies of its arrays and globals, and changes nothing.
---Returns true, or raises the error that --check would.
---@param ... any # The launch's arguments.
---@return true
function Launcher:check(...) end

---What one line's accesses or branches of one kind cost, summed over the grid.
---@class gpulua.LineCost
---@field file string
---@field line integer
---@field kind "global load"|"global store"|"shared load"|"shared store"|"branch"
---@field requests integer # How many times a warp ran one of them.
---@field cost integer # Sectors of 32 bytes for global memory, wavefronts for shared memory, or the branches that diverged.
---@field ideal integer # The cost if each warp's bytes lay next to each other; 0 for a branch.
---@field hint? string # What to change, if the line costs over a tenth more than it need.

---A list of the costs of a launch's lines, worst first. It prints as annotated source.
---@class gpulua.Analysis
---@field [integer] gpulua.LineCost
---@field kernel string
---@field blocks integer # In the grid.
---@field blocks_run integer
---@field sampled boolean # Whether the counts are estimated from a part of the launch.
---@field cut_short boolean # Whether some blocks ran too long to follow, so that the counts may be too low.
---@field hint? string # What to change about the launch, if its blocks leave a quarter of their lanes idle.
---@field arch? string # What the figures below are for. They are all absent if the kernel cannot be assembled.
---@field registers? integer # For each thread.
---@field spilled_bytes? integer # For each thread.
---@field occupancy? number # The fraction of a multiprocessor's warp slots that such blocks fill.
---@field limited_by? "threads"|"blocks"|"registers"|"shared memory"

---Runs the launch as check does, or a sample of its blocks, and counts what each line would cost on a GPU.
---@param ... any # The launch's arguments.
---@return gpulua.Analysis
function Launcher:analyze(...) end

---One line that a thread ran.
---@class gpulua.TraceStep
---@field file string
---@field line integer
---@field values table<string, any> # The variables that it changed, by name.
---@field stores { name: string, value: any }[] # What it stored in shared and global memory, in order. A name is such as "bodies[7].mass".

---A list of the lines that a thread ran, in order. It prints as a listing.
---@class gpulua.Trace
---@field [integer] gpulua.TraceStep
---@field kernel string
---@field fault? string # The message of the fault that ended the run.
---@field cut_short boolean # Whether the thread was stopped, after 100,000 steps or 64 MiB of values.

---Indices count from 0, as in the kernel, and what is missing is 0.
---@class gpulua.TracedThread
---@field block? number|number[]|gpulua.Dim3
---@field thread? number|number[]|gpulua.Dim3

---Runs one block of the launch on copies, as check does, and follows one of its threads.
---@param which gpulua.TracedThread
---@param ... any # The launch's arguments.
---@return gpulua.Trace
function Launcher:trace(which, ...) end
