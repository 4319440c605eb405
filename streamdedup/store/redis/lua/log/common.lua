-- KEYS: state, lease, log, readers. ARGV: the header's hash, owner, and then the script's own.
-- The log has an entry for each recent commit, with its tick as the score. `readers` says for each
-- writer that is deciding which commit it saw, and until when that is worth remembering.
local owner = ARGV[2]
local READER_SECONDS = 10

local function field(name)
  return redis.call('HGET', KEYS[1], name) or '0'
end

local function another_has_lease()
  local holder = redis.call('GET', KEYS[2])
  return holder and holder ~= owner
end

-- What a writer needs in order to decide, given that it knows the log up to the tick `since`.
local function news(since)
  local time, tick = redis.call('TIME'), field('tick')
  redis.call('HSET', KEYS[4], owner, tick .. ' ' .. time[1] + READER_SECONDS)
  redis.call('EXPIRE', KEYS[4], READER_SECONDS)
  local entries = redis.call('ZRANGEBYSCORE', KEYS[3], '(' .. since, '+inf')
  return {header_news(), tick, field('settled'), field('newest'), time, entries}
end

local function drop_lease()
  redis.call('HDEL', KEYS[4], owner)
  if not another_has_lease() then
    redis.call('DEL', KEYS[2])
  end
end

local function take_lease(since, lease_ms)
  if another_has_lease() then
    return {}
  end
  redis.call('SET', KEYS[2], owner, 'PX', lease_ms)
  return news(since)
end

