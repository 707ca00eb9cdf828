-- Where the REPL's input comes from, and where its output goes. The command's terminal.lua or a
-- host's embedded.lua fills in this table before the rest of the REPL is used.

---@class gpulua.repl.Frontend
---@field read fun(is_first: boolean): string?, boolean? # One or more lines. Otherwise nil, and whether the user cancelled the entry rather than ended the input.
---@field has_input fun(): boolean # Whether more has already been typed, pasted or piped.
---@field is_editing? boolean # Whether a person types each line, so that two empty ones abandon unfinished CUDA.
---@field remember? fun(entry: string) # Adds to the history.
---@field write fun(text: string, role: "error"|"warning"|nil) # Shows the text and a newline.
---@field has_colour? boolean
---@field width? fun(): integer? # In characters.
---@field is_interrupted fun(): boolean
---@field take_interrupt fun(): boolean # Whether the user has interrupted the running entry. Clears that.
---@field key_help? string # A line about the keys, with its newline.
---@field edit? fun(text: string, suffix: string): string # Returns the text as the user has edited it, or raises.
---@field quit? fun()
local frontend = {}

return frontend
