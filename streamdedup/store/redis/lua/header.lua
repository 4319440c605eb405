-- KEYS[1] is the state, and ARGV[1] is the hash of the header that the caller knows.

-- Gives the header if it is not the one that the caller knows, and else an empty string.
-- A header can be large, so its hash is stored beside it.
local function header_news()
  if redis.call('HGET', KEYS[1], 'header_hash') == ARGV[1] then
    return ''
  end
  return redis.call('HGET', KEYS[1], 'header') or 'missing'
end

local function set_header(header)
  redis.call('HSET', KEYS[1], 'header', header, 'header_hash', redis.sha1hex(header))
end

