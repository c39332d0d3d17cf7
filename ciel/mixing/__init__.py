"""Links the good side's objects into the bad side's program, to find the files and functions that matter."""
