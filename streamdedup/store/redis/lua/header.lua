-- KEYS[1] is the state, and ARGV[1] the hash of the header that the caller knows.

-- The header if it is another one, else nothing.
local function header_news()
  local header = redis.call('HGET', KEYS[1], 'header')
  if not header then
    return 'missing'
  end
  return redis.sha1hex(header) == ARGV[1] and '' or header
end

