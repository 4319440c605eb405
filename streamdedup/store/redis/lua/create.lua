-- Store ARGV[1] as the header, unless the namespace has one already.
if redis.call('HEXISTS', KEYS[1], 'header') == 0 then
  set_header(ARGV[1])
end
