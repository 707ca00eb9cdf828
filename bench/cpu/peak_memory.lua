-- peak_memory.lua BLOCKS: prints how many bytes the peak resident memory rises by in a launch
-- whose blocks have shared memory, local memory and a barrier.

local files = require("files")
local gpu = require("gpulua")

local blocks = tonumber((...))

local count_blocks = gpu.kernel([=[
__global__ void count_blocks(int index, unsigned *count) {
  __shared__ unsigned ones[1024];
  volatile unsigned own[64];
  own[index] = 1;
  ones[threadIdx.x] = own[index];
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(count, ones[blockDim.x - 1]);
}]=])

local function peak()
  return files.read("/proc/self/status"):match("VmHWM:%s*(%d+) kB") * 1024
end

local count = gpu.zeros(1, "uint32")
files.write("/proc/self/clear_refs", "5") -- resets the peak, which compiling may have set
local before = peak()
count_blocks({ blocks, 256 })(3, count)
assert(count[1] == blocks, "some blocks did not run")
print(peak() - before)
