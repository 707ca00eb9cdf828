---@meta

-- In the format that gpulua.lua describes.

-- # A live view

---@class gpulua
local gpu = {}

---How to open a window.
---@class gpulua.WindowOptions
---@field title? string # "gpulua" by default.

---The mouse over a window.
---@class gpulua.Mouse
---@field x integer # The 0-based column of the array's pixel under the mouse, or of the nearest one.
---@field y integer # Its 0-based row.
---@field left boolean # Whether the left button is down, or was clicked since the last frame.
---@field middle boolean # The same for the middle button.
---@field right boolean # The same for the right button.
---@field wheel integer # The steps that the wheel has turned since the window opened; away from the user is positive.

---A window that shows arrays.
---@class gpulua.Window: gpulua.Resource
---@field mouse gpulua.Mouse # Always the same table, which this and `show` bring up to date.
---@field closed boolean # Whether the user or the script has closed the window.
---@field form "desktop"|"terminal" # Where the window is drawn.
local Window = {}

---Opens a window: on the desktop if there is a display, and otherwise in the terminal.
---@param width integer # In pixels, up to 16384.
---@param height integer
---@param options? gpulua.WindowOptions
---@return gpulua.Window
function gpu.window(width, height, options) end

---Draws an array as `a:show()` would, as large as fits, and waits so as to keep to the display's rate.
---@param array gpulua.Array # It may be changed or freed as soon as this returns.
---@return boolean # False once the window is closed.
function Window:show(array) end

---Tells whether a key is down, or was pressed since the last frame.
---@param name string # One character (a capital needs Shift), or space, enter, escape, tab, backspace, delete, insert, left, right, up, down, home, end, pageup, pagedown, shift, ctrl, alt or f1 to f12.
---@return boolean
function Window:key(name) end

---Closes the window, as the user could.
function Window:close() end

---Returns the seconds since gpulua was opened, on a clock that never goes back. It does not wait for the device.
---@return number
function gpu.clock() end

---Waits without using a core. Work that is on a GPU runs on.
---@param seconds number
function gpu.sleep(seconds) end
