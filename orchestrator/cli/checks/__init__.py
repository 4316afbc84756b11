"""What `doctor` tries. A check returns what it saw, or raises what is wrong and how to mend it."""
