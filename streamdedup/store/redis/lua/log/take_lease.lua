-- ARGV 3 and 4: the tick that was seen, and the lease in ms. Returns {} if another has it.
return take_lease(ARGV[3], ARGV[4])
