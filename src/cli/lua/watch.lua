-- Under --watch, has the Lua files that a script loads watched too.

---@type fun(path: string)
local watch_file = ...

-- It finds nothing, so the usual searcher goes next.
table.insert(package.searchers, 2, function(name)
  local found, places = package.searchpath(name, package.path)
  for path in (places or ""):gmatch "no file '([^\n]*)'" do
    watch_file(path)
  end
  if found then
    watch_file(found)
  end
end)

for _, name in ipairs { "dofile", "loadfile" } do
  local original = _G[name]
  _G[name] = function(path, ...)
    if type(path) == "string" then
      watch_file(path)
    end
    return original(path, ...)
  end
end
