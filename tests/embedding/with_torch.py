"""Exchanges tensors with PyTorch both ways: with_torch.py LIBGPULUA cpu|cuda"""

import ctypes
import gc
import sys
from ctypes import c_char_p, c_int, c_void_p, py_object, pythonapi

try:
    lua = ctypes.CDLL("liblua5.4.so.0", ctypes.RTLD_GLOBAL)
    import torch
except (OSError, ImportError):
    sys.exit(77)

gpulua, device = ctypes.CDLL(sys.argv[1]), sys.argv[2]
FRESH, USED = b"dltensor_versioned", b"used_dltensor_versioned"
for function in (lua.luaL_newstate, gpulua.gpulua_to_dlpack, pythonapi.PyCapsule_GetPointer):
    function.restype = c_void_p
lua.lua_tolstring.restype = c_char_p
pythonapi.PyCapsule_New.restype = py_object

L = c_void_p(lua.luaL_newstate())
lua.luaL_openlibs(L)


def check(status):
    assert status == 0, lua.lua_tolstring(L, -1, None)


def run(script):
    check(lua.luaL_loadstring(L, script.encode()) or lua.lua_pcallk(L, 0, c_int(-1), 0, None, None))


def push(tensor):
    capsule = py_object(tensor.__dlpack__(max_version=(1, 0)))
    status = gpulua.gpulua_push_dlpack(L, c_void_p(pythonapi.PyCapsule_GetPointer(capsule, FRESH)))
    if status == 0:
        pythonapi.PyCapsule_SetName(capsule, USED)
    return status


def take():
    return torch.from_dlpack(pythonapi.PyCapsule_New(c_void_p(gpulua.gpulua_to_dlpack(L, -1)), FRESH, None))


check(gpulua.gpulua_open(L, None))
lua.lua_setglobal(L, b"gpu")
run(f"gpu.use '{device}:0'")

for name in ("float16", "bfloat16", "float32", "float64", "int8", "uint8", "int32", "int64"):
    whole = torch.arange(12, device=device).to(getattr(torch, name)).reshape(4, 3)
    check(push(whole[1:3]))
    lua.lua_setglobal(L, b"a")
    run(f"assert(tostring(a) == '{name}[2, 3] {{{{3, 4, 5}}, {{6, 7, 8}}}}') gpu.map('2 * x', {{ x = a }}, {{ out = a }})")
    assert whole[2].tolist() == [12, 14, 16] and whole[3, 0] == 9
    check(push(whole.T[1:]))
    lua.lua_setglobal(L, b"t")
    run("assert(not t.contiguous and t[1][3] == 14) return t[{ {}, { 1, -1, 2 } }]")
    assert torch.equal(take(), whole.T[1:, ::2])

    run("return a + 1")
    taken = take()
    assert taken.dtype == whole.dtype and taken.device.type == device
    assert torch.equal(taken, whole[1:3] + 1)

run("return gpu.array({ true, false }, 'bool')")
flags = take()
lua.lua_close(L)
assert flags.tolist() == [True, False] and taken.sum().item() == 72
del flags, taken
gc.collect()
