-- Note that every commit up to the tick ARGV[3] is applied, and drop the entries that nobody needs.
local settled = field('settled')
-- If the log lacks that commit, the server has gone back in time since the caller applied it.
if tonumber(ARGV[3]) > tonumber(settled) and redis.call('ZCOUNT', KEYS[3], ARGV[3], ARGV[3]) > 0 then
  settled = ARGV[3]
  redis.call('HSET', KEYS[1], 'settled', settled)
end
local known_to_all, now = settled, tonumber(redis.call('TIME')[1])
local readers = redis.call('HGETALL', KEYS[4])
for n = 1, #readers, 2 do
  local seen, deadline = string.match(readers[n + 1], '(%d+) (%d+)')
  if tonumber(deadline) < now then
    redis.call('HDEL', KEYS[4], readers[n])
  elseif tonumber(seen) < tonumber(known_to_all) then
    known_to_all = seen
  end
end
redis.call('ZREMRANGEBYSCORE', KEYS[3], '-inf', known_to_all)
if settled == field('tick') then
  redis.call('EXPIRE', KEYS[3], READER_SECONDS)
end
