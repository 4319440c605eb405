-- The one atomic step: write the changes down, if nobody has written since the turn began.
-- KEYS: state. ARGV: the tick seen at the start, the new tick, the changes, the newest article's
-- tick, and a new header or nothing.
if (redis.call('HGET', KEYS[1], 'tick') or '0') ~= ARGV[1] then
  return 0
end
redis.call('HSET', KEYS[1], 'tick', ARGV[2], 'pending', ARGV[3], 'newest', ARGV[4])
if ARGV[5] ~= '' then
  redis.call('HSET', KEYS[1], 'header', ARGV[5])
end
return 1
