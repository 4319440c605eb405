-- Take the turn to write, unless another holds it.
-- KEYS: state, lease. ARGV: the header's hash, owner, lease in ms.
-- Returns {} or {header, last commit, its changes if they may not all be applied, the tick of the
-- newest article, the server's time}.
local holder = redis.call('GET', KEYS[2])
if holder and holder ~= ARGV[2] then
  return {}
end
redis.call('SET', KEYS[2], ARGV[2], 'PX', ARGV[3])
local state = redis.call('HMGET', KEYS[1], 'tick', 'pending', 'newest')
return {header_news(), state[1] or '0', state[2] or '', state[3] or '0', redis.call('TIME')}
