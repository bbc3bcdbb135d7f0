-- The part of Redis's cmsgpack that the store's scripts use, for fakeredis: unpacking lists of strings.
local LENGTH_BYTES = {[0xda] = 2, [0xdb] = 4, [0xdc] = 2, [0xdd] = 4}

local function value_at(packed, at)
    local tag = packed:byte(at)
    local is_list = tag < 0xa0 or tag >= 0xdc
    local bytes = LENGTH_BYTES[tag] or 0
    local length = bytes == 0 and tag - (is_list and 0x90 or 0xa0) or 0
    for byte = 1, bytes do length = 256 * length + packed:byte(at + byte) end
    at = at + 1 + bytes
    if not is_list then return packed:sub(at, at + length - 1), at + length end
    local list = {}
    for item = 1, length do list[item], at = value_at(packed, at) end
    return list, at
end

return {unpack = function(packed) return (value_at(packed, 1)) end}
