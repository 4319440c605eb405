-- Take the turn to write, unless another holds it.
-- KEYS: state, lease. ARGV: owner, lease in ms, header.
-- Returns {} or {header, last commit, its changes if they may not all be applied, the tick of the
-- newest article, the server's time}.
local holder = redis.call('GET', KEYS[2])
if holder and holder ~= ARGV[1] then
  return {}
end
redis.call('SET', KEYS[2], ARGV[1], 'PX', ARGV[2])
-- A server that restarted empty gets its header back.
redis.call('HSETNX', KEYS[1], 'header', ARGV[3])
local state = redis.call('HMGET', KEYS[1], 'header', 'tick', 'pending', 'newest')
return {state[1], state[2] or '0', state[3] or '', state[4] or '0', redis.call('TIME')}
