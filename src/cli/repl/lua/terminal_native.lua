-- The REPL's C functions, with those that ../repl.c adds for the terminal.

---@class gpulua.repl.TerminalNative: gpulua.repl.Native
---@field start_editing fun(): boolean, string?
---@field read_line fun(prompt: string, complete: function): string? # A line without its newline, or a whole entry from the history. nil at the end of the input and after Ctrl-C.
---@field has_input fun(): boolean # Whether more has already been typed, pasted or piped.
---@field remember fun(entry: string) # Adds to the history. Editing must have started.
---@field is_interrupted fun(): boolean
---@field take_interrupt fun(): boolean # Whether Ctrl-C was pressed. Clears that, and drops the rest of a paste.
---@field terminal fun(file: file*): boolean, integer # Whether the file is a terminal, and its width or 0.
---@field leave_window fun() # Takes the terminal back from a window that is drawn in it.

---@type gpulua.repl.TerminalNative
local native = ...
return native
