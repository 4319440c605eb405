-- Apply one shard's part of a commit, or a piece of that. A repeat, or a late arrival, does no harm.
-- KEYS: the shard's last applied tick, then the keys to change.
-- ARGV: for the first key the new tick; for each other, a letter and its data;
-- then the tick of the commit that must come just before or -1 for any, the window in ms or 0 for
-- ever, the tick before which everything has expired, and 1 if this is the last piece.
local applied = redis.call('GET', KEYS[1]) or '0'
if tonumber(applied) >= tonumber(ARGV[1]) then
  return
elseif ARGV[#KEYS + 1] ~= '-1' and ARGV[#KEYS + 1] ~= applied then
  return 'not yet'
end
-- Only a script's first write can be refused for lack of memory, so this is all or nothing.
redis.call('SET', KEYS[1], ARGV[#KEYS + 4] == '1' and ARGV[1] or applied)

local window, oldest = ARGV[#KEYS + 2], tonumber(ARGV[#KEYS + 3])

local function tick_at(text, position)
  return (struct.unpack('>I6', text, position))
end

local function set(key, value, life)
  life = life or window
  if value == '' then
    redis.call('DEL', key)
  elseif life == '0' then
    redis.call('SET', key, value)
  else
    redis.call('SET', key, value, 'PX', life)
  end
end

-- The letters are r to write a record, l to write one with a life of its own, p to replace
-- postings, and k to keep a record alive.
local change = {r = set}

-- The life comes first, in the same form as the window, and a space follows it.
function change.l(key, data)
  local space = string.find(data, ' ', 1, true)
  set(key, string.sub(data, space + 1), string.sub(data, 1, space - 1))
end

-- Replace a key's postings. New cells go last, so expired ones gather at the front.
-- Each copy of a bucket costs time by the byte, so this makes few.
function change.p(key, data)
  local bucket = redis.call('GET', key) or ''
  local cells = #data > TAG and data or ''
  local live = 1
  while live < #bucket and tick_at(bucket, live + TAG) < oldest do
    live = live + CELL
  end
  local first, after = find_cells(bucket, string.sub(data, 1, TAG))
  if first then
    local head = string.sub(bucket, live, first - 1)
    set(key, head .. string.sub(bucket, math.max(live, after)) .. cells)
  else
    set(key, (live > 1 and string.sub(bucket, live) or bucket) .. cells)
  end
end

function change.k(key)
  if window ~= '0' then
    redis.call('PEXPIRE', key, window)
  end
end

for n = 2, #KEYS do
  change[string.sub(ARGV[n], 1, 1)](KEYS[n], string.sub(ARGV[n], 2))
end
