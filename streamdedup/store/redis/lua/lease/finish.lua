-- Drop the applied changes and give up the turn, unless another has moved on since.
-- KEYS: state, lease. ARGV: owner, the tick that was applied.
if redis.call('HGET', KEYS[1], 'tick') == ARGV[2] then
  redis.call('HDEL', KEYS[1], 'pending')
end
if redis.call('GET', KEYS[2]) == ARGV[1] then
  redis.call('DEL', KEYS[2])
end
