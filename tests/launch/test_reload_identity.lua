-- How a reload matches old and new lambdas, local classes and functions' static variables. Their
-- symbols can change with any edit, and the compiler does not report a static's type.

local gpu = require "gpulua"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises

local T = {}

-- Gives a function that runs the kernel `k` and returns its two results, and one that edits the file.
local function project(source, format)
  local path = support.folder() .. "/main." .. (format or "cu")
  local function write(text)
    local compiled = format and gpu.compile(text)
    support.write_file(path, compiled and compiled[format](compiled) or text)
  end
  write(source)
  local mod = gpu.load(path)
  local function run(name)
    local out = gpu.zeros(2, "int")
    mod[name or "k"] { 1, 1 }(out)
    return out:table()
  end
  local function edit(text)
    write(text)
    lu.assertTrue(mod:reload())
  end
  return run, edit, mod
end

local function kernel(body)
  return "__global__ void k(int *out) {\n" .. body .. "\n}"
end

-- The results of the first run after an edit, which follows two runs of the old code.
local function after_edit(old, new)
  local run, edit = project(old)
  run()
  run()
  edit(new)
  return run()
end

local POINTER = "typedef int (*F)(int); __device__ F stored;\n"
local STORE = "if (!stored) stored = [](int x) { return x + %d; }; out[0] = stored(1);"
local OTHER = "F volatile other = [](int x) { return x + 500; }; out[1] = other(1);\n"

function T.test_a_pointer_follows_its_lambda_when_another_is_added_or_removed()
  local alone, second =
    POINTER .. kernel(STORE:format(2)), POINTER .. kernel(OTHER .. STORE:format(2))
  lu.assertEquals(after_edit(alone, second), { 3, 501 })
  lu.assertEquals(after_edit(second, alone), { 3, 0 })
end

function T.test_a_pointer_to_an_edited_lambda_faults()
  support.on_cpu(function()
    local twin = "F volatile twin = [](int x) { return x + 2; }; out[1] = twin(1);"
    for _, rest in ipairs { "", twin } do
      raises(function()
        after_edit(
          POINTER .. kernel(STORE:format(2) .. rest),
          POINTER .. kernel(STORE:format(7) .. rest)
        )
      end, "function pointer")
    end
  end)
end

function T.test_an_initialiser_that_names_an_edited_method_of_an_unnamed_type()
  local source = "struct { static __device__ int get(int x) { return x + %d; } } typedef *Handle;\n"
    .. "template <class T> __device__ int call(int x) { return T::get(x); }\n"
    .. "template <class T> T target(T *); __device__ int (*stored)(int) = call<decltype(target(Handle()))>;"
    .. kernel "out[0] = stored(1);"
  lu.assertEquals(after_edit(source:format(2), source:format(7)), { 8, 0 })
end

function T.test_an_object_of_a_local_class_never_calls_another_class()
  local base = "struct Base { __device__ virtual int get() = 0; }; __device__ Base *objects[2];\n"
  local function make(slot, value)
    return ([=[{
      struct Local : Base { __device__ int get() override { return %d; } };
      if (!objects[%d]) objects[%d] = new Local;
    }]=]):format(value, slot, slot)
  end
  local call = "out[0] = objects[0]->get();"
  local clear = "__global__ void clear(int *) { objects[0] = objects[1] = nullptr; }"
  support.on_cpu(function()
    local run, edit = project(base .. kernel(make(0, 4) .. call))
    lu.assertEquals(run(), { 4, 0 })
    edit(base .. kernel(make(0, 4) .. call .. "out[1] = 1;"))
    lu.assertEquals(run(), { 4, 1 })
    edit(base .. kernel(make(1, 9) .. make(0, 4) .. call) .. clear)
    raises(run, "function pointer")
    run "clear"
    lu.assertEquals(run(), { 4, 0 })
  end)
end

function T.test_a_static_never_takes_the_contents_of_another()
  local tens, ones = "{ static int n; out[1] = n += 10; }", "{ static int n; out[0] = n += 1; }"
  lu.assertEquals(after_edit(kernel(tens), kernel(ones .. tens)), { 1, 10 })
  lu.assertEquals(after_edit(kernel(ones .. tens), kernel(tens)), { 0, 10 })
  lu.assertEquals(after_edit(kernel(ones .. tens), kernel(tens .. ones)), { 1, 10 })
  tens = "out[1] = [] { static int n; return n += 10; }();"
  ones = "out[0] = [] { static int n; return n += 1; }();"
  lu.assertEquals(after_edit(kernel(tens), kernel(ones .. tens)), { 1, 10 })
end

function T.test_a_static_whose_type_has_changed_starts_afresh()
  local pair = kernel "static Pair p; out[0] = p.a += 1; out[1] = p.b += 10;"
  for _, fields in ipairs { "int b, a;", "float a, b;" } do
    local new = ("struct Pair { %s };"):format(fields) .. pair
    lu.assertEquals(after_edit("struct Pair { int a, b; };" .. pair, new), { 1, 10 }, fields)
  end
  local array = kernel "static %s v[2]; out[0] = v[threadIdx.x] += 10;"
  lu.assertEquals(after_edit(array:format "int", array:format "float"), { 10, 0 })
  array = array:format "Real"
  lu.assertEquals(
    after_edit("typedef int Real;" .. array, "typedef float Real;" .. array),
    { 10, 0 }
  )
  local number = kernel "static %s n; out[0] = n += 10;"
  lu.assertEquals(after_edit(number:format "int", number:format "unsigned"), { 10, 0 })
end

function T.test_a_static_of_a_built_in_type_outlasts_an_edit_of_its_kernel()
  local source = kernel [=[
    static float history[4]; static unsigned long long total;
    out[0] = history[threadIdx.x] += STEP; out[1] = total += STEP;]=]
  lu.assertEquals(after_edit(source:gsub("STEP", 1), (source:gsub("STEP", 10))), { 12, 12 })
end

function T.test_any_static_outlasts_an_edit_of_other_code()
  local source = "struct Pair { int a, b; };"
    .. kernel [=[
      static Pair p;
      for (int i = 0; i < out[0] + 1; i++) p.b++;
      if (out[1]) printf("never");
      { static int n; n++; }
      { static int n; out[0] = p.b + (n += 10); }
      out[1] = [] { static int n; return n += 100; }();]=]
  local other = '__global__ void other(int *a) { while (*a) printf("other"); }\n\n'
  lu.assertEquals(after_edit(source, other .. source), { 33, 300 })
end

function T.test_an_instantiation_leaves_lambdas_and_statics_alone()
  local run = project(POINTER .. [=[
    struct Pair { int a, b; };
    __device__ int count() { static Pair p; return ++p.b; }
    template <int N> __global__ void with(int *out) {
      F volatile own = [](int x) { return x + N; };
      out[0] = own(stored(1)), out[1] = count();
    }]=] .. kernel(STORE:format(2) .. "out[1] = count();"))
  lu.assertEquals({ run(), run "with<10>", run() }, { { 3, 1 }, { 13, 2 }, { 3, 3 } })
end

function T.test_a_compiled_file_that_may_have_stored_function_pointers_is_not_reloaded()
  local virtual = "struct Thing { __device__ virtual int get() { return %d; } }; __device__ Thing *thing;"
    .. kernel "if (!thing) thing = new Thing; out[0] = thing->get();"
  local pointer = "__device__ int get() { return %d; } __device__ int (*volatile stored)();"
    .. kernel "if (!stored) stored = get; out[0] = stored();"
  local cases = {
    { virtual, "ptx" },
    { pointer, "ptx" },
    support.runs_cubins() and { virtual, "cubin" } or nil,
  }
  for _, case in ipairs(cases) do
    local run, edit = project(case[1]:format(1), case[2])
    edit(case[1]:format(2))
    lu.assertEquals(run(), { 2, 0 })
    for _ = 1, 2 do
      raises(function()
        edit(case[1]:format(3))
      end, "cannot reload", "new module")
    end
    lu.assertEquals(run(), { 2, 0 })
  end
end

function T.test_a_function_pointer_is_copied_between_globals()
  local run, _, mod = project([=[
    __device__ int one() { return 1; }
    __device__ int two() { return 2; }
    __device__ int (*to)() = one, (*from)() = two;]=] .. kernel "out[0] = to();")
  mod:global("to"):copy(mod:global "from")
  lu.assertEquals(run(), { 2, 0 })
end

return T
