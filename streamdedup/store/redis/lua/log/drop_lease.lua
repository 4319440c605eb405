-- Give up an update without a commit.
drop_lease()
return {}
