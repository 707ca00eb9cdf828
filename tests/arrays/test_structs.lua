-- Arrays of structs: fields, views of elements, layouts, and pointer fields that keep arrays alive.

local bytes_in_use = require "bytes_in_use"
local gpu = require "gpulua"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises

local T = {}

local mod = gpu.compile [=[
struct Body { signed char tag; double mass; float3 position; short history[2][2]; bool alive; };
struct Flags { unsigned low : 3; int high : 6; bool on : 1; union { int i; float f; }; };
struct Span { int length; float *values; };
struct Node { Node *next; int value; };
__device__ Span shared_span;

__device__ void list(const Body &b, double *out) {
  double all[] = { (double)b.tag, b.mass, b.position.x, b.position.y, b.position.z,
                   (double)b.history[0][1], (double)b.history[1][0], (double)b.alive };
  for (int i = 0; i < 8; i++) out[i] = all[i];
}
__global__ void by_value(char before, Body b, double *out) { list(b, out); }
__global__ void by_pointer(const Body *bodies, int i, double *out) { list(bodies[i], out); }
__global__ void flags(Flags f, int *out) { out[0] = f.low; out[1] = f.high; out[2] = f.on; out[3] = f.i; }
__global__ void twice(Span s) { s.values[threadIdx.x] *= 2; }
__global__ void twice_each(const Span *spans) { spans[blockIdx.x].values[threadIdx.x] *= 2; }
__global__ void twice_shared() { shared_span.values[threadIdx.x] *= 2; }
__global__ void walk(const Node *node, int *sum) { for (; node; node = node->next) *sum += node->value; }
]=]
local Body, Span, Node = mod:type "Body", mod:type "Span", mod:type "Node"

local function body()
  return {
    tag = -3,
    mass = 0.1,
    position = { x = 1, y = 2, z = 3 },
    history = { { 4, 5 }, { 6, 7 } },
    alive = true,
  }
end
local LISTED = { -3, 0.1, 1, 2, 3, 5, 6, 1 }

function T.test_a_struct_is_set_by_name_by_position_or_from_an_element()
  local bodies = gpu.array({ body(), body() }, Body)
  for _, value in ipairs { body(), { -3, 0.1, { 1, 2, 3 }, { { 4, 5 }, { 6, 7 } }, true }, bodies[2] } do
    local out = gpu.zeros(8, "double")
    mod.by_value { 1, 1 }(0, value, out)
    lu.assertEquals(out:table(), LISTED)
  end
  for _, value in ipairs { bodies, { body(), body() } } do
    local out = gpu.zeros(8, "double")
    mod.by_pointer { 1, 1 }(value, 1, out)
    lu.assertEquals(out:table(), LISTED)
  end
end

function T.test_bad_fields_are_named()
  local function launch(changes, removed)
    local value = body()
    for key, change in pairs(changes) do
      value[key] = change
    end
    value[removed or "nothing"] = nil
    return function()
      mod.by_value { 1, 1 }(0, value, gpu.null)
    end
  end
  raises(launch({}, "mass"), "by_value", "'b'", "field 'mass' of Body is missing")
  raises(launch { masss = 1 }, "Body has no field 'masss'")
  raises(launch { position = { 1, 2 } }, "b.position", "'z'")
  raises(launch { history = { { 1, 2 }, { 3, 1e6 } } }, "b.history[2][2]", "short", "range")
  raises(launch { 5 }, "'tag'", "twice")
end

function T.test_elements_are_views()
  local bodies = gpu.full(3, body(), Body)
  local second = bodies[2]
  second.mass, second.position.y, second.history[2][1] = 5, 6, 7
  bodies[3].position = { 9, 9, 9 }
  bodies[1] = second
  local expected = body()
  expected.mass, expected.position.y, expected.history[2][1] = 5, 6, 7
  lu.assertEquals(bodies:table()[1], expected)
  lu.assertEquals({ bodies[3].position.z, bodies[3].position[1], bodies[3].alive }, { 9, 9, true })
  support.assert_contains(
    tostring(second),
    "Body {tag = -3, mass = 5, position = {x = 1, y = 6, z = 3}"
  )
  local fields, global_next = {}, next
  rawset(_G, "next", 1) -- a script may use that name for something else
  local iterator = pairs(second)
  rawset(_G, "next", global_next)
  for name, value in iterator do
    fields[name] = value
  end
  lu.assertEquals(fields, expected)
  raises(function()
    return second.mas
  end, "did you mean 'mass'")
  raises(function()
    second.tag = 200
  end, "range")
end

function T.test_shapes_of_struct_tables()
  local positional = { 1, 2, { x = 1, y = 2, z = 3 }, { { 0, 0 }, { 0, 0 } }, false }
  lu.assertEquals(gpu.array({ positional, positional, positional }, Body).shape, { 3 })
  lu.assertEquals(gpu.array({ { body(), body() } }, Body).shape, { 1, 2 })
  lu.assertEquals(gpu.array({ { { 1, 2 }, { 3, 4 } } }, "float2").shape, { 1, 2 })
  lu.assertEquals(gpu.array({}, Body).shape, { 0 })
  raises(function()
    gpu.array({ 1, 2 }, "float2")
  end, "a list of float2")
  raises(function()
    gpu.array({ { masss = 1 } }, Body)
  end, "no field 'masss'")
end

function T.test_bit_fields_and_unions()
  local out = gpu.zeros(4, "int")
  mod.flags { 1, 1 }({ low = 5, high = -32, on = true, f = 1 }, out)
  lu.assertEquals(out:table(), { 5, -32, 1, 0x3f800000 })
  local flags = gpu.zeros(1, mod:type "Flags")[1]
  flags.low, flags.high, flags.i = 7, -2, 9
  mod.flags { 1, 1 }(flags, out)
  lu.assertEquals(out:table(), { 7, -2, 0, 9 })
  lu.assertEquals({ flags.low, flags.high, flags.on }, { 7, -2, false })
  raises(function()
    flags.low = 8
  end, "range")
  raises(function()
    mod.flags { 1, 1 }({ low = 0, high = 0, on = true, i = 1, f = 1 }, out)
  end, "shares its bytes")
end

function T.test_dtypes_match_by_layout()
  local same = gpu.compile("struct Other { int length; float *values; };"):type "Other"
  local different = gpu.compile("struct Span { float length; float *values; };"):type "Span"
  lu.assertTrue(same == Span)
  local values = gpu.array { 1 }
  mod.twice_each { 1, 1 }(gpu.array({ { 1, values } }, same))
  lu.assertEquals(values[1], 2)
  raises(function()
    mod.twice_each { 1, 1 }(gpu.zeros(1, different))
  end, "layout")
  raises(function()
    mod.twice_each { 1, 1 }(gpu.zeros(1, Body))
  end, "const Span *", "Body")
end

function T.test_pointer_fields_take_arrays()
  local values = gpu.array { 1, 2 }
  mod.twice { 1, 2 } { length = 2, values = values }
  lu.assertEquals(values:table(), { 2, 4 })
  raises(function()
    mod.twice { 1, 2 } { 2, gpu.zeros(2, "int") }
  end, "s.values", "float *", "int32")
  raises(function()
    gpu.array({ { 2, { 1, 2 } } }, Span)
  end, "needs an array")
  lu.assertEquals(gpu.zeros(1, Span)[1].values, gpu.null)
end

function T.test_a_stored_array_is_kept_alive()
  local global = mod:global "shared_span"
  local before = bytes_in_use()
  local spans = gpu.array({ { 2, gpu.array { 1, 2 } }, { 2, gpu.array { 3, 4 } } }, Span):clone()
  global[1].values = gpu.array { 5, 6 }
  lu.assertEquals(bytes_in_use() - before, spans.bytes + 3 * 8)
  gpu.zeros(2)
  mod.twice_each { 2, 2 }(spans)
  mod.twice_shared { 1, 2 }()
  lu.assertEquals(
    { spans[1].values:table(), spans[2].values:table(), global[1].values:table() },
    { { 2, 4 }, { 6, 8 }, { 10, 12 } }
  )
  spans[1].values = gpu.null
  global:fill { 0, gpu.null }
  lu.assertEquals(bytes_in_use() - before, spans.bytes + 8)
  spans:free()
  lu.assertEquals(bytes_in_use(), before)
end

function T.test_long_lists_and_cycles_are_freed()
  local before = bytes_in_use()
  local function build()
    local head = gpu.null
    for _ = 1, 20000 do
      head = gpu.array({ { head, 3 } }, Node)
    end
    local sum = gpu.zeros(1, "int")
    mod.walk { 1, 1 }(head, sum)
    lu.assertEquals(sum[1], 60000)
    local a, b = gpu.zeros(2, Node), gpu.zeros(1, Node)
    a[1].next, a[2].next, b[1].next = b, a, a
  end
  build()
  lu.assertEquals(bytes_in_use(), before)
end

return T
