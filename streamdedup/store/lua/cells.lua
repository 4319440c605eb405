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
  local after = first + CELL
  while string.sub(bucket, after, after + TAG - 1) == tag do
    after = after + CELL
  end
  return first, after
end

