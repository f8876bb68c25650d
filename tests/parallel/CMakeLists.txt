bayesdyn_test(parallel RANKS 2 3)
