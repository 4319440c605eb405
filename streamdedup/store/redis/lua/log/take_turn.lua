-- ARGV 3 and 4: the tick that was seen, and the lease in ms. Returns {} if it is another's turn.
return take_turn(ARGV[3], ARGV[4])
