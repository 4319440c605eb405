-- The only atomic step: add an entry to the log, if nobody has since the caller looked.
-- ARGV 3 and on: the tick that was seen, the lease in ms, the new tick, the newest article's tick,
-- the entry, and a new header. Without an entry, only the check is made.
-- Returns {1} if it is done, and else as take_lease does.
local entry, header = ARGV[7], ARGV[8]
if field('tick') ~= ARGV[3] or (entry ~= '' and another_has_lease()) then
  return take_lease(ARGV[3], ARGV[4])
end
if entry ~= '' then
  redis.call('ZADD', KEYS[3], ARGV[5], entry)
  redis.call('PERSIST', KEYS[3])
  redis.call('HSET', KEYS[1], 'tick', ARGV[5], 'newest', ARGV[6])
end
if header ~= '' then
  set_header(header)
end
drop_lease()
return {1}
