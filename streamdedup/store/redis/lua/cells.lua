-- A bucket is a string of cells: a key's tag, then one posting. A key's cells lie together.
local TAG, CELL = 4, 16

-- Where a key's cells start, and where the next key's do; nil if it has none.
local function find_cells(bucket, tag)
  local first = string.find(bucket, tag, 1, true)
  while first and first % CELL ~= 1 do
    first = string.find(bucket, tag, first + 1, true)
  end
  if not first then
    return nil
  end
  -- Most keys have one cell, so try the second; then bisect, as a simhash block has dozens.
  local after, limit = first + CELL, #bucket + 1
  local probe = after
  while after < limit do
    if string.sub(bucket, probe, probe + TAG - 1) == tag then
      after = probe + CELL
    else
      limit = probe
    end
    probe = after + CELL * math.floor((limit - after) / CELL / 2)
  end
  return first, after
end

