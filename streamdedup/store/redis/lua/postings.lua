-- KEYS: buckets. ARGV[1]: a tag for each, end to end. Returns the cells of each tag.
local found = {}
for n, key in ipairs(KEYS) do
  local bucket = redis.call('GET', key) or ''
  local first, after = find_cells(bucket, string.sub(ARGV[1], (n - 1) * TAG + 1, n * TAG))
  found[n] = first and string.sub(bucket, first, after - 1) or ''
end
return found
