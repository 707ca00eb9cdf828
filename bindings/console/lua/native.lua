-- The REPL's C functions, which ../console.h lists.

---The fields of Redefinition, in core/code/reload.h.
---@class gpulua.repl.Redefinition
---@field source string
---@field template_source? string
---@field resets string[]
---@field patch? string
---@field keeps_instantiations? boolean

---@class gpulua.repl.Native
---@field gpu table<string, any> # The module.
---@field check_standard_library fun(user: string, names: string[])
---@field make_folder fun(path: string)
---@field list_folder fun(path: string, is_for_reading: boolean): string # One name on each line. The name of a folder ends with a slash.
---@field read_file fun(path: string): string|false, string?
---@field write_file fun(path: string, text: string): boolean, string? # On failure, an existing file is left as it was.
---@field warm_up fun() # Starts the compiler early, so that the first definition is quick.
---@field finish fun() # Waits for the devices, and raises a fault that has not been raised.
---@field last_launch fun(): gpulua.Launcher?, any ... # The launcher that was called last, and its arguments.
---@field remember_launches fun(is_on: boolean) # Whether last_launch follows the launches from now on, which slows them.
---@field clock fun(): number
---@field load_lua fun(text: string, name: string): function?, string?
---@field compile fun(module: gpulua.Module?, change: gpulua.repl.Redefinition): gpulua.Module, string, string[] # Replaces the module's code, or makes a new module if that one is unusable. Also returns the warnings, and the names of the kernels and templates.
---@field patch fun(module: gpulua.Module, change: gpulua.repl.Redefinition): "patched"|"unsuitable"|"failed", string, string[] # Compiles only the patch. "failed" means a compile error. Only "patched" has changed anything, and comes with the patch's warnings and names.
---@field kernel fun(module: gpulua.Module, name: string): gpulua.Kernel # Even if a method has the name.
---@field kernel_names fun(module: gpulua.Module): string[] # With its templates. Compiles nothing.
---@field scan_cuda fun(text: string): string[], integer[], string? # The C++ tokens, where each ends, and what would close an unfinished comment or raw string.
---@field class_of fun(value: any): string?
---@field classes fun(): table<string, table<string, any>> # For each class, its methods, and its properties as light userdata.
---@field descriptions fun(): string[] # The files of bindings/meta.

---@type gpulua.repl.Native
local native = ...
return native
