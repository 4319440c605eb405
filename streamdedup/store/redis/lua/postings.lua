-- KEYS: buckets. ARGV[1]: a tag for each, end to end.
-- For each tag that has any cells, it returns the tag's position from 0, and then those cells.
-- A call to Redis costs more than reading a key, but Lua can pass on only so many arguments.
local KEYS_PER_CALL = 500
local found, tags = {}, ARGV[1]
for start = 1, #KEYS, KEYS_PER_CALL do
  local last = math.min(start + KEYS_PER_CALL - 1, #KEYS)
  for n, bucket in ipairs(redis.call('MGET', unpack(KEYS, start, last))) do
    if bucket then
      local position = start + n - 2
      local first, after = find_cells(bucket, string.sub(tags, position * TAG + 1, position * TAG + TAG))
      if first then
        found[#found + 1] = position
        found[#found + 1] = string.sub(bucket, first, after - 1)
      end
    end
  end
end
return found
