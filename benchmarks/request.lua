-- Arguments: how many users and items there are, a method, a path, and optionally a body. USER and ITEM are drawn.
local counts, method, path, body

function init(args)
  counts, method, path, body = {USER = tonumber(args[1]), ITEM = tonumber(args[2])}, args[3], args[4], args[5]
end

local function filled(text)
  return (text:gsub("%u%u%u%u", function(name) return math.random(0, counts[name] - 1) end))
end

function request()
  return wrk.format(method, filled(path), {["Content-Type"] = "application/json"}, body and filled(body))
end
