---@meta

-- In the format that gpulua.lua describes.

-- # Fourier transforms

---@class gpulua
local gpu = {}

---One axis or a list of them. They count from 1, and -1 is the last, which is the default.
---@alias gpulua.FftAxes number|number[]

---Gives the discrete Fourier transform along the axes, as a complex array.
---@param a gpulua.Array
---@param axes? gpulua.FftAxes
---@return gpulua.Array
function gpu.fft(a, axes) end

---Gives the inverse of gpu.fft. It divides by the number of values in one transform.
---@param a gpulua.Array
---@param axes? gpulua.FftAxes
---@return gpulua.Array
function gpu.ifft(a, axes) end

---Gives the Fourier transform of real values. On the last of the axes, n values give n // 2 + 1 frequencies.
---@param a gpulua.Array
---@param axes? gpulua.FftAxes
---@return gpulua.Array
function gpu.rfft(a, axes) end

---The size of an inverse real transform.
---@class gpulua.IrfftOptions
---@field length? number # How many values to give on the last of the axes. For m frequencies the default is 2 * (m - 1).

---Gives the inverse of gpu.rfft. The options may also stand in place of the axes.
---@param a gpulua.Array
---@param axes? gpulua.FftAxes|gpulua.IrfftOptions
---@param options? gpulua.IrfftOptions
---@return gpulua.Array
function gpu.irfft(a, axes, options) end
