-- Begin to decide, beside any number of other writers.
return news(field('settled'))
