-- Lists the devices, and checks each one's info against what a kernel sees there.

local gpu = require "gpulua"

local probe = gpu.kernel [=[
__global__ void probe(int *out) {
  out[0] = warpSize;
  atomicAdd(&out[1], 1);
}]=]

for _, platform in ipairs(gpu.platforms()) do
  print(("%s: %s"):format(platform.name, platform.version or platform.reason))
end

for _, device in ipairs(gpu.devices()) do
  local info = device.info
  print(("\n%s"):format(device))
  print(
    ("  compute %.1f, %d units, %.1f GiB"):format(
      info.compute_capability,
      info.max_compute_units,
      info.global_mem_size / 2 ^ 30
    )
  )
  print(
    ("  blocks of up to %d threads within %s"):format(
      info.max_work_group_size,
      gpu.dim3(info.max_work_item_sizes)
    )
  )

  local out = gpu.zeros(2, "int", { device = device })
  probe { 1, info.max_work_group_size }(out)
  assert(out[1] == info.warp_size and out[2] == info.max_work_group_size, "wrong info")
  print "  warp and block sizes verified"
end
