std = "lua54"
-- StyLua wraps the code, and must leave the lines of quoted CUDA alone.
max_line_length = false

-- The command gives scripts the module as a global.
files["scripts/examples"] = { read_globals = { "gpu" } }
-- Declarations only: their bodies are empty.
files["bindings/meta"] = { unused = false, unused_args = false }
